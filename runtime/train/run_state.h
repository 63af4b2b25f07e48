// How far a run has come: what DIR/last holds beyond a checkpoint.
#pragma once

#include "checkpoint/checkpoint.h"
#include "optim/optimizer.h"

typedef struct validation {
    uint64_t step;
    double seconds, loss, bits_per_byte;
} validation;

// Zero is a run that has not started.
typedef struct run_state {
    uint64_t step;
    double seconds; // Spent on steps, not on validating or saving.
    double loss;    // Of the last step.
    uint64_t log_bytes;
    LIST(validation) validations;
    arena memory;
} run_state;

const validation *best_validation(const run_state *s); // NULL before the first.
json_t *validations_json(const run_state *s);

// Replaces a folder as a whole, by a checkpoint and all this. The recipe is for whoever resumes.
tfvk_status save_run(const model *m, const run_state *s, json_t *recipe, json_t *other_variants,
                     const char *folder, tfvk_error *err);

// The folder's training.json, whose "recipe" is the one that was saved. The caller releases it.
tfvk_status run_file_read(const char *folder, json_t **out, tfvk_error *err);

// Loads the weights and the state, and gives the target the kernel variants that the run had. The
// optimizer is then made for those, and takes its moments.
tfvk_status restore_run(const char *folder, const model *m, target *t, arena *target_memory,
                        run_state *out, tfvk_error *err);
tfvk_status restore_moments(const char *folder, const model *m, tfvk_error *err);
