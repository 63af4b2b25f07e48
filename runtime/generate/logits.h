// What the host does with one token's logits.
#pragma once

#include "base/arena.h"
#include "base/random.h"

double logits_loss(const float *logits, uint32_t vocab, uint32_t target);

typedef struct candidate_token {
    uint32_t id;
    double probability;
} candidate_token;

// Fills `ranked` [vocab] with the softmax of logits / temperature, the likeliest first.
void logits_rank(const float *logits, uint32_t vocab, double temperature, candidate_token *ranked);

typedef struct sampling {
    double temperature; // 0 takes the likeliest.
    uint64_t top_k;     // 0 for no limit.
    double top_p;
    double repetition_penalty; // 1 for none.
} sampling;

enum { MAX_TEMPERATURE = 1000, MAX_PENALTY = 100 };
#define MIN_PENALTY 0.01

// Makes each of those tokens less likely, once, however often it is among them.
void logits_penalize(float *logits, const uint32_t *ids, size_t count, double penalty,
                     candidate_token *scratch);

// `ranked` is room for `vocab` candidates.
uint32_t logits_sample(const float *logits, uint32_t vocab, const sampling *how, rng *stream,
                       candidate_token *ranked);
