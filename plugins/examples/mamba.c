// Dao and Gu, "Transformers are SSMs" (2024): Mamba-2's layer, in place of attention. Each head has
//     S[t] = exp(dt[t] A) S[t - 1] + B[t] (dt[t] u[t])^T        y[t] = C[t] S[t] + D u[t]
// All heads share B and C, which pass through a short convolution with u. Then y * SiLU(z) is
// normed.
#include <tfvk/recurrent.h>

static tfvk_tensor mixer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const uint32_t heads = (uint32_t)tfvk_option(rec, "expand") * layer->settings->heads;
    const uint32_t width = heads * layer->settings->d_head,
                   state = (uint32_t)tfvk_option(rec, "state");
    tfvk_tensor ubc = tfvk_project(rec, "attn.in.weight", x, width + 2 * state);
    ubc = tfvk_silu(rec, tfvk_short_conv(rec, ubc, 4, true));
    const tfvk_tensor u = tfvk_slice(rec, ubc, 0, width);
    const tfvk_tensor dt = tfvk_time_step(rec, tfvk_project(rec, "attn.dt.weight", x, heads));
    tfvk_recurrence_desc d = {.struct_size = sizeof d, .heads = heads, .key_heads = 1};
    d.k = tfvk_slice(rec, ubc, width, state);
    d.q = tfvk_slice(rec, ubc, width + state, state);
    d.v = u;
    d.time_step = dt;
    d.log_decay = tfvk_log_decay(rec, dt, heads);
    tfvk_tensor y = tfvk_recurrence(rec, &d);
    const tfvk_tensor skip = tfvk_param(
        rec, TFVK_PARAM(.name = "attn.D", .shape = TFVK_SHAPE(heads), .init = {{.mean = 1}}));
    y = tfvk_add(rec, y, tfvk_head_scale(rec, u, skip));
    y = tfvk_mul(rec, y, tfvk_silu(rec, tfvk_project(rec, "attn.gate.weight", x, width)));
    y = tfvk_normalize(rec, y, TFVK_NORM(.name = "attn.norm", .kind = TFVK_NORM_RMS));
    return tfvk_standard_output(rec, layer, "attn.out", y);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_hybrid_layer(rec, layer, mixer);
}

static const tfvk_option_desc options[] = {
    TFVK_ATTENTION_EVERY,
    TFVK_OPTION(.name = "state", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 256,
                .default_value = "128", .help = "the channels of B and C"),
    TFVK_OPTION(.name = "expand", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 16,
                .default_value = "2", .help = "heads for each of attention's"),
};

TFVK_EXPORT_BLOCK(.name = "mamba", .help = "Mamba-2's layer in place of attention",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .reshape = tfvk_hybrid_reshape, .record = record);
