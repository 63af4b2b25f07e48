// Qwen3's attention from built-in operations alone: query heads share keys and values in groups,
// and each head's query and key is normed. Its settings are
// norm=rms,activation=swiglu,positions=rope,bias=false.
#include <tfvk/standard.h>

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t group = (uint32_t)tfvk_option(rec, "group"), width = s->heads * s->d_head;
    if (s->heads % group)
        tfvk_fail(rec, "a group of %u does not divide %u heads", group, s->heads);
    tfvk_tensor q = tfvk_dense(rec, "attn.q", x, width, TFVK_INIT_STD);
    tfvk_tensor k = tfvk_dense(rec, "attn.k", x, width / group, TFVK_INIT_STD);
    const tfvk_tensor v = tfvk_dense(rec, "attn.v", x, width / group, TFVK_INIT_STD);
    q = tfvk_normalize(rec, q,
                       TFVK_NORM(.name = "attn.q_norm", .kind = s->norm, .heads = s->heads));
    k = tfvk_normalize(
        rec, k, TFVK_NORM(.name = "attn.k_norm", .kind = s->norm, .heads = s->heads / group));
    const tfvk_tensor heads = tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v));
    return tfvk_standard_output(rec, layer, "attn.out", heads);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "group", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1024,
                .default_value = "2", .help = "query heads to each head of keys and values"),
};

TFVK_EXPORT_BLOCK(.name = "grouped-attention",
                  .help = "grouped keys and values, and normed queries and keys",
                  .options = options, .option_count = 1, .record = record);
