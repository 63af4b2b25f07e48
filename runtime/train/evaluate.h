// A model's score on a whole corpus.
#pragma once

#include "data/dataset.h"
#include "distributed/ranks.h"
#include "model/plan_cache.h"
#include "train/metrics.h"

#include <math.h>

typedef struct tally {
    double pairs, exact;
} tally;

typedef struct score {
    double loss_sum, targets, hits; // A hit is a target that was the model's best guess.
    double bytes; // Of the text that the targets stand for. NaN if that is not known.
    tally all;
    tally *cases; // By the corpus's case.

    // A classifier's, by row: a class or a number, and the class's probability. Otherwise NULL.
    double *predicted, *probabilities;
    metrics metrics;
    // Of this rank's rows alone: the loss of each pair, or for text that at each position.
    double *losses, *position_targets;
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

static inline double bits_per_byte(const score *s)
{
    return s->bytes > 0 ? s->loss_sum / M_LN2 / s->bytes : NAN;
}

// loss, perplexity, bits_per_byte, accuracy and tokens; for pairs also pairs, exact_match and
// cases. A classifier's has loss, rows, accuracy and its metrics.
json_t *score_json(const score *s, const corpus *c);
