// From the flags that `train` and `sweep` share to a plan for a run, and from its outcome to JSON.
#pragma once

#include "hardware.h"
#include "train/training.h"

extern const flag data_flags[], schedule_flags[];

// The data of a command line, read when the first model tells its task. Set `args`.
typedef struct course {
    const arguments *args;
    dataset data;
    bool loaded;
} course;

// For subject_defaults.adapt: a fresh model's vocabulary is the tokenizer's, and its context holds
// the longest pair, unless flags say otherwise.
tfvk_status fit_to_data(void *context, settings_draft *draft, tfvk_error *err);

typedef struct run_choice {
    double rate;
    uint64_t seed;
    const mpi_world *ranks; // Among which the batch is shared; or NULL.
} run_choice;

// Leaves the folder and the hooks to the caller, who also releases the recipe.
tfvk_status plan_run(course *c, const hardware *h, const subject *s, run_choice chosen,
                     training *out, tfvk_error *err);

json_t *outcome_json(const subject *s, const training *run, const training_outcome *outcome);

// What tokenizer_open should be given for a model: --tokenizer, or the checkpoint's own.
tfvk_status choose_tokenizer(const arguments *args, const checkpoint *saved, const char **out,
                             tfvk_error *err);
