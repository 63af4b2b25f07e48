// Which of Qwen's layers slide.
#pragma once

#include "decoder.h"

static inline uint32_t qwen_window(tfvk_rec *rec, const tfvk_layer *layer)
{
    return is_on(rec, "use_sliding_window")
               ? layer_window(rec, layer->index >= count_of(rec, "max_window_layers"))
               : 0;
}

#define SLIDING_OPTION SWITCH_OPTION("use_sliding_window", .help = "let any layer slide")

#define QWEN_WINDOW_OPTIONS                                                                        \
    WINDOW_OPTIONS, SLIDING_OPTION,                                                                \
        COUNT_OPTION("max_window_layers", .default_value = "28",                                   \
                     .help = "the first layer that then does")

#define QWEN_WINDOW_KEYS                                                                           \
    WINDOW_KEYS("4096"), SAME_KEY("use_sliding_window"), SAME_KEY("max_window_layers")
