// Yang et al., "Gated Delta Networks" (2024), as flash-linear-attention has it. For each head,
//     S[t] = a[t] (I - beta[t] k[t] k[t]^T) S[t - 1] + beta[t] k[t] v[t]^T
//     y[t] = RMSNorm(q[t] S[t]) * SiLU(x[t] W)
// where q, k and v pass through a short convolution, and q and k have a length of 1.
#include <tfvk/recurrent.h>

static tfvk_tensor mixer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const uint32_t heads = layer->settings->heads, width = heads * layer->settings->d_head;
    tfvk_tensor qkv = tfvk_project(rec, "attn.in.weight", x, 3 * width);
    qkv = tfvk_silu(rec, tfvk_short_conv(rec, qkv, 4, false));
    tfvk_recurrence_desc d = {
        .struct_size = sizeof d, .unit_keys = true, .scale = 1 / sqrt(layer->settings->d_head)};
    d.q = tfvk_slice(rec, qkv, 0, width);
    d.k = tfvk_slice(rec, qkv, width, width);
    d.v = tfvk_slice(rec, qkv, 2 * width, width);
    d.log_decay = tfvk_log_decay(
        rec, tfvk_time_step(rec, tfvk_project(rec, "attn.decay.weight", x, heads)), heads);
    d.beta = tfvk_sigmoid(rec, tfvk_project(rec, "attn.beta.weight", x, heads));
    const tfvk_tensor y =
        tfvk_normalize(rec, tfvk_recurrence(rec, &d),
                       TFVK_NORM(.name = "attn.norm", .kind = TFVK_NORM_RMS, .heads = heads));
    const tfvk_tensor gate = tfvk_silu(rec, tfvk_project(rec, "attn.gate.weight", x, width));
    return tfvk_standard_output(rec, layer, "attn.out", tfvk_mul(rec, y, gate));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_hybrid_layer(rec, layer, mixer);
}

static const tfvk_option_desc options[] = {
    TFVK_ATTENTION_EVERY,
};

TFVK_EXPORT_BLOCK(.name = "gated-deltanet", .help = "a gated delta rule in place of attention",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .reshape = tfvk_hybrid_reshape, .record = record);
