// Zhu et al., "Transformers without Normalization" (2025). Every norm, the last too, becomes
//     DyT(x) = weight * tanh(alpha x)
// Nothing then brings the small embeddings to a useful size, so their language model multiplies
// them by a learned number, which starts at sqrt(d_model). Their vision models add a bias in its
// place.
//
// A tanh is bounded, so a narrow model could only reach large logits by saturating it, and would
// then learn nothing. The last weight starts where it gives the logits of their width of 4,096.
#include <tfvk/standard.h>

#include <stdio.h>

enum { LANGUAGE, VISION };

static tfvk_tensor filled(tfvk_rec *rec, const char *norm, const char *part, uint32_t size,
                          double value)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%s", norm, part);
    return tfvk_param(
        rec, TFVK_PARAM(.name = name, .shape = TFVK_SHAPE(size), .init = {{.mean = value}}));
}

static tfvk_tensor dyt_from(tfvk_rec *rec, const char *name, tfvk_tensor x, double weight)
{
    const uint32_t d = tfvk_shape_of(rec, x).dims[2];
    x = tfvk_tanh(rec, tfvk_mul(rec, x, filled(rec, name, "alpha", 1, tfvk_option(rec, "alpha"))));
    x = tfvk_mul(rec, x, filled(rec, name, "weight", d, weight));
    return tfvk_option(rec, "form") == VISION ? tfvk_add(rec, x, filled(rec, name, "bias", d, 0))
                                              : x;
}

static tfvk_tensor dyt(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return dyt_from(rec, name, x, 1);
}

static tfvk_tensor embedded(tfvk_rec *rec, const tfvk_layer *layer)
{
    if (tfvk_option(rec, "form") == VISION)
        return layer->input;
    return tfvk_mul(rec, layer->input,
                    filled(rec, "embed", "scale", 1, sqrt(layer->settings->d_model)));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const tfvk_tensor y = tfvk_standard_layer(rec, layer, (tfvk_parts){.norm = dyt});
    const tfvk_settings *s = layer->settings;
    const double last = tfvk_option(rec, "form") == VISION ? 1 : sqrt(fmax(4096.0 / s->d_model, 1));
    return layer->index + 1 == s->layers ? dyt_from(rec, "norm_final", y, last) : y;
}

static void reshape(tfvk_rec *rec, tfvk_settings *settings)
{
    tfvk_note(rec, "DyT takes the place of every norm, and of the final one");
    settings->final_norm = false;
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "alpha", .type = TFVK_OPTION_NUMBER, .min = 0, .max = 100,
                .default_value = "1", .help = "the initial value of alpha"),
    TFVK_OPTION(.name = "form", .type = TFVK_OPTION_CHOICE, .choices = "language|vision",
                .default_value = "language", .earlier_value = "vision",
                .help = "of the authors' models"),
};

TFVK_EXPORT_BLOCK(.name = "dyt", .help = "a scaled tanh in place of each norm", .options = options,
                  .option_count = sizeof options / sizeof *options, .reshape = reshape,
                  .embedded = embedded, .record = record);
