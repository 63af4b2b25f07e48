// A model's score on a whole corpus.
#pragma once

#include "data/dataset.h"
#include "distributed/ranks.h"
#include "model/plan_cache.h"
#include "train/metrics.h"

typedef struct tally {
    double pairs, exact;
} tally;

typedef struct score {
    double loss_sum, targets, hits; // A hit is a target that was the model's best guess.
    tally all;
    tally *cases; // By the corpus's case.

    // A classifier's, by row: a class or a number, and the class's probability. Otherwise NULL.
    double *predicted, *probabilities;
    metrics metrics;
} score;

typedef struct evaluation {
    plan_cache *plans;
    const dataset *data;
    uint32_t rows, length;
    const mpi_world *ranks; // Shares out the batches; may be NULL.
    arena *memory;          // For the score.
    // Optional. Returning false ends the evaluation early, with a score that means nothing.
    bool (*progress)(void *context, double share_done);
    void *context;
} evaluation;

// Text is scored in consecutive windows. A pair is exact if each of its targets is the model's
// best guess, which is just when greedy decoding would give it.
tfvk_status evaluate(const evaluation *e, const corpus *c, score *out, tfvk_error *err);

// loss, perplexity, accuracy and tokens; for pairs also pairs, exact_match and cases. A
// classifier's has loss, rows, accuracy and its metrics.
json_t *score_json(const score *s, const corpus *c);
