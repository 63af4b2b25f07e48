// The runs of a sweep, and ranking what they gave.
#pragma once

#include "commands/training_plan.h"

// One model at one rate, for every seed.
typedef struct cell {
    const model_spec *spec;
    double rate;
    json_t *runs; // In the order of the seeds, as outcome_json gives them with a `status`.
} cell;

// Zero is an empty grid.
typedef struct grid {
    LIST(cell) cells; // Model by model.
    LIST(uint64_t) seeds;
    arena memory;
} grid;

// Free it whether or not this succeeds.
tfvk_status grid_create(const request *req, const model_specs *set, grid *out, tfvk_error *err);
void grid_free(grid *g);

// Appends a result for each model at its own best rate, the best model first.
void grid_rank(const grid *g, const model_specs *set, const char *structural_cases,
               json_t *results);
