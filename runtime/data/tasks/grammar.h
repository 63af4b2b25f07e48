// Sentences about a harbour town, with spelling, agreement and repetition for a model to learn.
#pragma once

#include "base/random.h"

enum { GRAMMAR_MAX_SENTENCE = 256 };

// Writes one line of ASCII, with no terminator, and returns its length.
size_t grammar_sentence(rng *stream, char text[GRAMMAR_MAX_SENTENCE]);
