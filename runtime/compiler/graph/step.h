// What changes from one step to the next. It reaches the device in a buffer, since push constants
// are fixed when a program is recorded.
#pragma once

#include <stddef.h>
#include <stdint.h>

// shaders/include/step.glsl mirrors this. So, for `causal`, the position and the lengths, does the
// public tfvk/kernel.glsl: those can never move.
typedef struct step_header {
    uint32_t causal;
    uint32_t seed;       // Dropout's, for this step.
    uint32_t drop_below; // The dropout rate, as a share of 2^32.
    float keep_scale;
    float loss_weight; // 1 / the number of targets.
    uint32_t position; // In decoding, the tokens before this step's, which the lengths count too.
    uint32_t first_row, first_token; // In the batch of all ranks, for dropout.
    uint32_t number;                 // The steps that the model has been trained for.
    uint32_t separator;              // The token that ends a document.
    uint32_t reserved[6];
    uint32_t lengths[]; // For each row of the batch.
} step_header;

enum { STEP_HEADER_WORDS = sizeof(step_header) / sizeof(uint32_t) };

// A target that adds nothing to the loss.
#define IGNORED_TARGET UINT32_MAX

void step_set_dropout(step_header *step, double rate, uint32_t seed);

// Lists the tokens that use each id, so that the embedding's gradient needs no atomics: those of
// `id` are at token_index[token_index[id]] up to token_index[token_index[id + 1]], in order. Takes
// vocab + 1 + count words.
void index_tokens(const uint32_t *ids, uint32_t count, uint32_t vocab, uint32_t *token_index);
