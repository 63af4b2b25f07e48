// Kimi Team, "Kimi Linear" (2025), as flash-linear-attention has it. It is Gated DeltaNet with a
// decay for each channel of a key:
//     S[t] = (I - beta[t] k[t] k[t]^T) diag(a[t]) S[t - 1] + beta[t] k[t] v[t]^T
// The decay and the sigmoid gate on the result come through a bottleneck of one head's width.
#include <tfvk/recurrent.h>

static tfvk_tensor mixer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const uint32_t heads = layer->settings->heads, rank = layer->settings->d_head,
                   width = heads * rank;
    const tfvk_tensor all = tfvk_project(rec, "attn.in.weight", x, 3 * width + 2 * rank + heads);
    const tfvk_tensor qkv =
        tfvk_silu(rec, tfvk_short_conv(rec, tfvk_slice(rec, all, 0, 3 * width), 4, false));
    const tfvk_tensor small = tfvk_slice(rec, all, 3 * width, 2 * rank + heads);
    const tfvk_tensor decay =
        tfvk_project(rec, "attn.decay.weight", tfvk_slice(rec, small, 0, rank), width);
    const tfvk_tensor log_decay = tfvk_log_decay(rec, tfvk_time_step(rec, decay), heads);
    const tfvk_tensor beta = tfvk_sigmoid(rec, tfvk_slice(rec, small, 2 * rank, heads));
    const tfvk_tensor q = tfvk_slice(rec, qkv, 0, width), k = tfvk_slice(rec, qkv, width, width),
                      v = tfvk_slice(rec, qkv, 2 * width, width);
    tfvk_tensor y = tfvk_recurrence(
        rec, TFVK_RECURRENCE(.q = q, .k = k, .v = v, .log_decay = log_decay, .beta = beta,
                             .unit_keys = true, .scale = 1 / sqrt(rank)));
    y = tfvk_normalize(rec, y,
                       TFVK_NORM(.name = "attn.norm", .kind = TFVK_NORM_RMS, .heads = heads));
    const tfvk_tensor gate =
        tfvk_dense(rec, "attn.gate", tfvk_slice(rec, small, rank, rank), width, TFVK_INIT_STD);
    return tfvk_standard_output(rec, layer, "attn.out", tfvk_mul(rec, y, tfvk_sigmoid(rec, gate)));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_hybrid_layer(rec, layer, mixer);
}

static const tfvk_option_desc options[] = {
    TFVK_ATTENTION_EVERY,
};

TFVK_EXPORT_BLOCK(.name = "kimi-delta", .help = "a delta rule with a decay for each channel",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .reshape = tfvk_hybrid_reshape, .record = record);
