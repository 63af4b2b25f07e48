// The baseline. Its mathematics is in the header, for other blocks to start from.
#include <tfvk/standard.h>

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer,
                               (tfvk_parts){.layout = (uint32_t)tfvk_option(rec, "layout")});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "layout", .type = TFVK_OPTION_CHOICE, .choices = "pre|post|parallel",
                .default_value = "pre",
                .help = "norms before each part (GPT-2), after it (BERT), or one for both (GPT-J)"),
};

TFVK_EXPORT_BLOCK(.name = "standard", .help = "attention and an FFN, each with a norm and a skip",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
