// A tokenizer in the form that transformers reads. It frames a text as tfvk does for its model.
#pragma once

#include "text/tokenizer.h"

typedef enum text_frame {
    OWN_FRAME,       // Whatever the tokenizer came with.
    OPENED,          // The tokenizer's start token, if it has one, and the text.
    THEN_SEPARATOR,  // Those, and the separator.
    BETWEEN_MARKS,   // A classifier's: its start, and each text with an end after it.
    WITH_TYPED_MASKS // As OWN_FRAME, and the mask token's name in a text stands for it.
} text_frame;

typedef struct exported_use {
    text_frame frame;
    uint32_t context;
    bool has_types; // The second of two texts has the token type 1.
} exported_use;

tfvk_status tokenizer_export(const tokenizer *t, exported_use use, const char *folder,
                             tfvk_error *err);
