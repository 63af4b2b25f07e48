// The standard transformer layer, which deep-narrow shares.
#pragma once

#include <tfvk/plugin.h>

#define STANDARD_LAYOUT_OPTION                                                                     \
    TFVK_OPTION(.name = "layout", .type = TFVK_OPTION_CHOICE, .choices = "pre|post|parallel",      \
                .default_value = "pre",                                                            \
                .help =                                                                            \
                    "norms before each part (GPT-2), after it (BERT), or one for both (GPT-J)")

tfvk_tensor standard_layer(tfvk_rec *rec, const tfvk_layer *layer);
