// He and Hofmann, "Simplifying Transformer Blocks" (ICLR 2024): no value matrix, no output
// projection, and no skip around attention.
#include <tfvk/plugin.h>

enum { SAS_P, SAS };
enum { ALL_NORMS, FIRST_NORM };

static const double init_std = 0.02;

static tfvk_tensor filled(tfvk_rec *rec, const char *name, uint32_t count, double value)
{
    return tfvk_param(
        rec, TFVK_PARAM(.name = name, .shape = TFVK_SHAPE(count), .init = {{.mean = value}}));
}

static tfvk_tensor times(tfvk_rec *rec, const char *name, double start, tfvk_tensor x)
{
    return tfvk_mul(rec, x, filled(rec, name, 1, start));
}

// Only the first layer has values of its own.
static tfvk_tensor values(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor n)
{
    if (layer->index > 0)
        return n;
    const uint32_t d = layer->settings->d_model;
    const tfvk_tensor skipped = times(rec, "attn.value.skip", 1, n);
    const tfvk_tensor weight =
        tfvk_param(rec, TFVK_PARAM(.name = "attn.value.weight", .shape = TFVK_SHAPE(d, d)));
    return tfvk_add(
        rec, skipped,
        times(rec, "attn.value.gain", 1, tfvk_linear(rec, n, weight, (tfvk_tensor){0})));
}

// Shaped attention is attn.gain * (alpha I + beta softmax(Q K^T) - gamma C) v, where C takes the
// mean of the tokens that each one sees.
typedef struct shaping {
    tfvk_tensor v, attended;
    tfvk_tensor alpha, beta, minus_gamma; // For each head, with the gain in them.
} shaping;

static shaping attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor n)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t d = s->d_model;
    shaping out = {.v = values(rec, layer, n)};

    // Q starts at zero, where the softmax equals C, and so the whole is the identity.
    const tfvk_tensor weight =
        tfvk_param(rec, TFVK_PARAM(.name = "attn.qk.weight", .shape = TFVK_SHAPE(2 * d, d),
                                   .init = {{.rows = d}, {.std = init_std}}));
    const tfvk_tensor bias = s->bias ? filled(rec, "attn.qk.bias", 2 * d, 0) : (tfvk_tensor){0};
    const tfvk_tensor qk = tfvk_linear(rec, n, weight, bias);
    const tfvk_tensor q = tfvk_slice(rec, qk, 0, d);
    const tfvk_tensor k = tfvk_slice(rec, qk, d, d);
    out.attended = tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = out.v));

    const tfvk_tensor alpha = filled(rec, "attn.alpha", s->heads, 1);
    const tfvk_tensor beta = filled(rec, "attn.beta", s->heads, 1);
    const tfvk_tensor gamma = filled(rec, "attn.gamma", s->heads, 1);
    const tfvk_tensor gain = filled(rec, "attn.gain", 1, 1);
    out.alpha = tfvk_mul(rec, alpha, gain);
    out.beta = tfvk_mul(rec, beta, gain);
    out.minus_gamma = tfvk_scale(rec, tfvk_mul(rec, gamma, gain), -1);
    return out;
}

static tfvk_tensor shape(tfvk_rec *rec, shaping s)
{
    const tfvk_tensor own = tfvk_head_scale(rec, s.v, s.alpha);
    const tfvk_tensor attended = tfvk_head_scale(rec, s.attended, s.beta);
    const tfvk_tensor centre = tfvk_running_mean(rec, tfvk_head_scale(rec, s.v, s.minus_gamma));
    return tfvk_add(rec, own, tfvk_add(rec, attended, centre));
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x)
{
    const tfvk_tensor up =
        tfvk_dense(rec, "ffn.up", x, tfvk_activation_inputs(s->activation, s->d_ff), init_std);
    const tfvk_tensor down =
        tfvk_dense(rec, "ffn.down", tfvk_activate(rec, up, s->activation), s->d_model, init_std);
    return times(rec, "ffn.gain", tfvk_option(rec, "ffn_gain"), tfvk_dropout(rec, down));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const tfvk_settings *s = layer->settings;
    if (s->heads * s->d_head != s->d_model)
        tfvk_fail(
            rec, "it has no output projection, so heads * d_head (%u * %u) must equal d_model (%u)",
            s->heads, s->d_head, s->d_model);

    const bool all_norms = tfvk_option(rec, "norms") == ALL_NORMS;
    const tfvk_tensor n =
        all_norms || layer->index == 0 ? tfvk_norm(rec, "norm1", layer->input) : layer->input;
    const shaping attention = attend(rec, layer, n);
    if (tfvk_option(rec, "variant") == SAS_P) {
        // The FFN comes first, so that the mean's kernel is the one that adds everything up.
        const tfvk_tensor beside = ffn(rec, s, n);
        return tfvk_add(rec, shape(rec, attention), beside);
    }

    const tfvk_tensor h = shape(rec, attention);
    const tfvk_tensor skipped = times(rec, "ffn.skip", 1, h);
    return tfvk_add(rec, skipped, ffn(rec, s, all_norms ? tfvk_norm(rec, "norm2", h) : h));
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "variant", .type = TFVK_OPTION_CHOICE, .choices = "sas-p|sas",
                .default_value = "sas-p",
                .help = "the FFN beside attention, or after it with a skip"),
    TFVK_OPTION(.name = "norms", .type = TFVK_OPTION_CHOICE, .choices = "all|first",
                .default_value = "all", .help = "keep every norm, or only the first layer's first"),
    TFVK_OPTION(.name = "ffn_gain", .type = TFVK_OPTION_NUMBER, .min = -1e6, .max = 1e6,
                .default_value = "0.1", .help = "the initial value of ffn.gain"),
};

TFVK_EXPORT_BLOCK(.name = "simplified",
                  .help = "shaped attention, with no values, projection or skip",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record, .revision = 1);
