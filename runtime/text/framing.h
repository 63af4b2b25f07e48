// How a causal model's rows are put together. A checkpoint keeps the way that it was trained with.
#pragma once

#include "text/tokenizer.h"

typedef enum framing {
    JOINED,    // A target continues its source, which is what a model of text expects.
    SEPARATED, // The model was trained on pairs, with a separator after each source.
    // Pairs have the separator, whether or not it was trained on any. Running text has no start
    // token.
    FRAMED_AS_IN_0_2
} framing;
#define FRAMING_NAMES "joined|separated"

// Whether a prompt is a source, which the separator follows.
static inline bool expects_separator(framing way, const tokenizer *t)
{
    return way == SEPARATED || tokenizer_is_for_pairs(t);
}

static inline bool joins_pairs(framing way, const tokenizer *t)
{
    return way == JOINED && !tokenizer_is_for_pairs(t);
}
