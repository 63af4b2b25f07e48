// DeepSeek-AI, "DeepSeek-V2" (2024), with queries as in its Lite model. Keys and values come from
// one narrow latent, and each head's key begins with a rotary part that all heads share:
//     c = RMSNorm(x W_latent)    k = [rope(x W_rope), c W_k]    v = c W_v
// That part turns only with positions=rope, so that the block has no positions that its baseline
// lacks.
#include <tfvk/standard.h>

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t d_rope = 2 * ((s->d_head + 3) / 4), d_key = d_rope + s->d_head;
    const uint32_t d_latent = (uint32_t)ceil(tfvk_option_amount(rec, "latent", s->d_model));
    const uint32_t batch = tfvk_shape_of(rec, x).dims[0], length = tfvk_shape_of(rec, x).dims[1];

    const tfvk_tensor q = tfvk_dense(rec, "attn.q", x, s->heads * d_key, TFVK_INIT_STD);
    tfvk_tensor c = tfvk_dense(rec, "attn.latent", x, d_latent, TFVK_INIT_STD);
    c = tfvk_normalize(rec, c, TFVK_NORM(.name = "attn.latent_norm", .kind = TFVK_NORM_RMS));
    tfvk_tensor shared = tfvk_dense(rec, "attn.k_rope", x, d_rope, TFVK_INIT_STD);
    const tfvk_tensor own = tfvk_dense(rec, "attn.k", c, s->heads * s->d_head, TFVK_INIT_STD);
    const tfvk_tensor v = tfvk_dense(rec, "attn.v", c, s->heads * s->d_head, TFVK_INIT_STD);

    shared = tfvk_reshape(rec, shared, TFVK_SHAPE(batch, length, 1, d_rope));
    const tfvk_tensor parts[] = {
        tfvk_broadcast(rec, shared, TFVK_SHAPE(batch, length, s->heads, d_rope)),
        tfvk_reshape(rec, own, TFVK_SHAPE(batch, length, s->heads, s->d_head)),
    };
    const tfvk_tensor k = tfvk_reshape(rec, tfvk_concat(rec, parts, 2), tfvk_shape_of(rec, q));
    const bool turns = s->positions == TFVK_POSITIONS_ROPE || tfvk_option(rec, "own_rope") != 0;
    const tfvk_tensor y =
        tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v, .heads = s->heads,
                                           .rope_share = turns ? (double)d_rope / d_key : 0));
    return tfvk_standard_output(rec, layer, "attn.out", y);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "latent", .type = TFVK_OPTION_AMOUNT, .default_value = "25%",
                .help = "the latent's channels, or its share of d_model"),
    TFVK_OPTION(.name = "own_rope", .type = TFVK_OPTION_CHOICE, .choices = "false|true",
                .default_value = "false", .earlier_value = "true",
                .help = "turn the shared part whatever the positions are"),
};

TFVK_EXPORT_BLOCK(.name = "latent-attention", .help = "keys and values from one narrow latent",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
