// Kimi Team, "Kimi Linear" (2025), as flash-linear-attention has it. It is Gated DeltaNet with a
// decay for each channel of a key:
//     S[t] = (I - beta[t] k[t] k[t]^T) diag(a[t]) S[t - 1] + beta[t] k[t] v[t]^T
// The decay and the sigmoid gate on the result come through a bottleneck of one head's width.
#include <tfvk/recurrent.h>

static tfvk_tensor low_rank(tfvk_rec *rec, const tfvk_settings *s, const char *down, const char *up,
                            tfvk_tensor x)
{
    return tfvk_dense(rec, up, tfvk_dense(rec, down, x, s->d_head, TFVK_INIT_STD),
                      s->heads * s->d_head, TFVK_INIT_STD);
}

static tfvk_tensor mixer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t width = s->heads * s->d_head;
    tfvk_tensor qkv = tfvk_dense(rec, "attn.in", x, 3 * width, TFVK_INIT_STD);
    qkv = tfvk_silu(rec, tfvk_short_conv(rec, qkv, 4, false));
    const tfvk_tensor step =
        tfvk_time_step(rec, low_rank(rec, s, "attn.decay_down", "attn.decay_up", x));
    const tfvk_tensor log_decay = tfvk_log_decay(rec, step, s->heads);
    const tfvk_tensor beta =
        tfvk_sigmoid(rec, tfvk_dense(rec, "attn.beta", x, s->heads, TFVK_INIT_STD));
    const tfvk_tensor q = tfvk_slice(rec, qkv, 0, width), k = tfvk_slice(rec, qkv, width, width),
                      v = tfvk_slice(rec, qkv, 2 * width, width);
    tfvk_tensor y = tfvk_recurrence(
        rec, TFVK_RECURRENCE(.q = q, .k = k, .v = v, .log_decay = log_decay, .beta = beta,
                             .unit_keys = true, .scale = 1 / sqrt(s->d_head)));
    y = tfvk_normalize(rec, y,
                       TFVK_NORM(.name = "attn.norm", .kind = TFVK_NORM_RMS, .heads = s->heads));
    const tfvk_tensor gate =
        tfvk_sigmoid(rec, low_rank(rec, s, "attn.gate_down", "attn.gate_up", x));
    return tfvk_standard_output(rec, layer, "attn.out", tfvk_mul(rec, y, gate));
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
                  .record = record);
