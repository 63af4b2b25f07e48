// Which rows each step of training gets. That depends on the seed and the step alone, so a resumed
// run, another block, and another number of processes all see the same.
#pragma once

#include "data/dataset.h"

// Set the first fields, and leave the rest zero.
typedef struct sampler {
    const dataset *data;
    uint64_t seed;
    uint32_t rows, length; // Of a whole step.
    bool by_epochs;        // Text goes in shuffled epochs, as pairs always do, and not at random.
    // If not 0, each so many rows of pairs are padded alike, whichever rank has them. Dropout's
    // masks depend on the padding.
    uint32_t padded_together;

    uint64_t epoch; // From 1, of the order below.
    size_t *order;  // Of windows; or for pairs, of steps.
    const pair **pairs;
    arena memory;
} sampler;

uint64_t sampler_steps_in_epoch(const sampler *s);

// Fills a batch with a step's rows from `first_row` on.
tfvk_status sampler_fill(sampler *s, uint64_t step, uint32_t first_row, token_batch *b,
                         tfvk_error *err);
void sampler_free(sampler *s);

// Of the tokens in an epoch of pairs. It takes a sampler that has not been used.
tfvk_status sampler_padding(sampler s, double *share, tfvk_error *err);
