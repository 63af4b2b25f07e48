// Feng et al., "Were RNNs All We Needed?" (2024). In place of attention,
//     z = sigmoid(x W_z)    h[t] = (1 - z[t]) h[t - 1] + z[t] (x[t] W_h)
#include <tfvk/standard.h>

static tfvk_tensor min_gru(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    if (s->positions == TFVK_POSITIONS_ROPE)
        tfvk_fail(rec, "it has no attention for positions=rope to turn; use positions=none");
    const uint32_t width = s->heads * s->d_head;
    const tfvk_tensor z = tfvk_sigmoid(rec, tfvk_dense(rec, "attn.z", x, width, TFVK_INIT_STD));
    const tfvk_tensor fresh = tfvk_mul(rec, z, tfvk_dense(rec, "attn.h", x, width, TFVK_INIT_STD));
    const tfvk_tensor h = tfvk_scan(rec, tfvk_sub(rec, tfvk_constant(rec, 1), z), fresh);
    return tfvk_standard_output(rec, layer, "attn.out", h);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = min_gru});
}

TFVK_EXPORT_BLOCK(.name = "min-gru", .help = "a gated recurrence in place of attention",
                  .record = record);
