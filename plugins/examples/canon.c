// Allen-Zhu, "Physics of Language Models: Part 4.1" (2025). A Canon layer adds a short causal
// convolution, y[t] = x[t] + sum of w[j] x[t - j], in four places: before attention (A), on q, k
// and v (B), before the FFN (C), and before its activation (D).
#include <tfvk/standard.h>

#include <stdio.h>

static tfvk_tensor canon(tfvk_rec *rec, const char *place, tfvk_tensor x)
{
    char name[64];
    snprintf(name, sizeof name, "canon.%s", place);
    const uint32_t taps = (uint32_t)tfvk_option(rec, "taps"),
                   channels = tfvk_shape_of(rec, x).dims[2];
    // It starts with the deviation of PyTorch's Conv1d.
    const tfvk_tensor filter =
        tfvk_param(rec, TFVK_PARAM(.name = name, .shape = TFVK_SHAPE(taps, channels),
                                   .init = {{.std = 1 / sqrt(3 * taps)}}));
    return tfvk_add(rec, x, tfvk_convolve(rec, x, filter));
}

static tfvk_tensor norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return canon(rec, name, tfvk_norm(rec, name, x));
}

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    (void)layer, (void)x;
    heads->q = canon(rec, "q", heads->q);
    heads->k = canon(rec, "k", heads->k);
    heads->v = canon(rec, "v", heads->v);
    return tfvk_attention(rec, heads);
}

static tfvk_tensor activate(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor up)
{
    return tfvk_activate(rec, canon(rec, "up", up), layer->settings->activation);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer,
                               (tfvk_parts){.norm = norm, .attend = attend, .activate = activate});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "taps", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 64,
                .default_value = "4", .help = "the tokens that a convolution reaches"),
};

TFVK_EXPORT_BLOCK(.name = "canon", .help = "short convolutions around attention and the FFN",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
