#include "layer.h"

static const tfvk_option_desc options[] = {STANDARD_LAYOUT_OPTION};

TFVK_EXPORT_BLOCK(.name = "standard", .help = "attention and an FFN, each with a norm and a skip",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = standard_layer);
