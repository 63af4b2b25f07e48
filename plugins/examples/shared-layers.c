// Lan et al., "ALBERT" (2019): all layers have the same parameters. With `distinct` above 1, that
// many layers repeat in a cycle (Takase and Kiyono, "Lessons on Parameter Sharing", 2021).
#include <tfvk/standard.h>

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    tfvk_share(rec, layer->index % (uint32_t)tfvk_option(rec, "distinct"));
    return tfvk_standard_layer(rec, layer, (tfvk_parts){0});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "distinct", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1024,
                .default_value = "1", .help = "the layers that have parameters of their own"),
};

TFVK_EXPORT_BLOCK(.name = "shared-layers", .help = "layers share their parameters",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
