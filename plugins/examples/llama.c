// A Llama-style layer from built-in operations alone: query heads share keys and values in groups,
// and each head's query and key is normed. Llama's own settings are
// norm=rms,activation=swiglu,positions=rope,bias=false.
#include <tfvk/plugin.h>

static tfvk_tensor normed_heads(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t d_head)
{
    const tfvk_shape flat = tfvk_shape_of(rec, x);
    const tfvk_shape by_head =
        TFVK_SHAPE(flat.dims[0], flat.dims[1], flat.dims[2] / d_head, d_head);
    return tfvk_reshape(rec, tfvk_norm(rec, name, tfvk_reshape(rec, x, by_head)), flat);
}

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x)
{
    const uint32_t group = (uint32_t)tfvk_option(rec, "group"), width = s->heads * s->d_head;
    if (s->heads % group)
        tfvk_fail(rec, "a group of %u does not divide %u heads", group, s->heads);
    tfvk_tensor q = tfvk_dense(rec, "attn.q", x, width, 0.02);
    tfvk_tensor k = tfvk_dense(rec, "attn.k", x, width / group, 0.02);
    const tfvk_tensor v = tfvk_dense(rec, "attn.v", x, width / group, 0.02);
    q = normed_heads(rec, "attn.q_norm", q, s->d_head);
    k = normed_heads(rec, "attn.k_norm", k, s->d_head);
    const tfvk_tensor heads = tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v));
    return tfvk_dropout(rec, tfvk_dense(rec, "attn.out", heads, s->d_model, 0.02));
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x)
{
    x = tfvk_dense(rec, "ffn.up", x, tfvk_activation_inputs(s->activation, s->d_ff), 0.02);
    x = tfvk_activate(rec, x, s->activation);
    return tfvk_dropout(rec, tfvk_dense(rec, "ffn.down", x, s->d_model, 0.02));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    tfvk_tensor x = layer->input;
    x = tfvk_add(rec, x, attention(rec, layer->settings, tfvk_norm(rec, "norm1", x)));
    return tfvk_add(rec, x, ffn(rec, layer->settings, tfvk_norm(rec, "norm2", x)));
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "group", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1024,
                .default_value = "2", .help = "query heads to each head of keys and values"),
};

TFVK_EXPORT_BLOCK(.name = "llama", .help = "grouped keys and values, and normed queries and keys",
                  .options = options, .option_count = 1, .record = record);
