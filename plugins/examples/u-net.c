// Long skips, as in Ronneberger et al., "U-Net" (2015), in the form that modded-nanogpt (Jordan et
// al., 2024) gives them. A layer of the second half starts from
//     x + gain * (the output of the layer that mirrors it)
#include <tfvk/standard.h>

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const uint32_t mirror = layer->settings->layers - 1 - layer->index;
    tfvk_layer own = *layer;
    if (mirror < layer->index) {
        const tfvk_tensor gain = tfvk_param(
            rec, TFVK_PARAM(.name = "skip.gain", .shape = TFVK_SHAPE(1), .init = {{.mean = 1}}));
        own.input =
            tfvk_add(rec, own.input, tfvk_mul(rec, gain, tfvk_recall(rec, "output", mirror)));
    }
    return tfvk_keep(rec, "output", tfvk_standard_layer(rec, &own, (tfvk_parts){0}));
}

TFVK_EXPORT_BLOCK(.name = "u-net", .help = "skips from the first half of the layers to the second",
                  .record = record);
