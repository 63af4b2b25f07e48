// Feng et al., "Were RNNs All We Needed?" (2024). In place of attention,
//     z = sigmoid(x W_z)    h[t] = (1 - z[t]) h[t - 1] + z[t] g(x[t] W_h)
// As in the authors' code, g keeps the state positive: it is x + 0.5 from 0 on, and sigmoid(x)
// below.
#include <tfvk/standard.h>

static tfvk_tensor positive(tfvk_rec *rec, tfvk_tensor x)
{
    const tfvk_tensor is_negative = tfvk_less(rec, x, tfvk_constant(rec, 0));
    return tfvk_select(rec, is_negative, tfvk_sigmoid(rec, x),
                       tfvk_add(rec, x, tfvk_constant(rec, 0.5)));
}

static tfvk_tensor min_gru(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    if (s->positions == TFVK_POSITIONS_ROPE)
        tfvk_fail(rec, "it has no attention for positions=rope to turn; use positions=none");
    const uint32_t width = s->heads * s->d_head;
    const tfvk_tensor z = tfvk_sigmoid(rec, tfvk_dense(rec, "attn.z", x, width, TFVK_INIT_STD));
    tfvk_tensor fresh = tfvk_dense(rec, "attn.h", x, width, TFVK_INIT_STD);
    fresh = tfvk_mul(rec, z, tfvk_option(rec, "positive") != 0 ? positive(rec, fresh) : fresh);
    const tfvk_tensor h = tfvk_scan(rec, tfvk_sub(rec, tfvk_constant(rec, 1), z), fresh);
    return tfvk_standard_output(rec, layer, "attn.out", h);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = min_gru});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "positive", .type = TFVK_OPTION_CHOICE, .choices = "false|true",
                .default_value = "true", .earlier_value = "false", .help = "apply g"),
};

TFVK_EXPORT_BLOCK(.name = "min-gru", .help = "a gated recurrence in place of attention",
                  .options = options, .option_count = 1, .record = record);
