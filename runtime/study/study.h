// What `sweep` and `compare` share: many runs of several models, each kept in a folder of its own.
#pragma once

#include "bench/statistics.h"
#include "job/training_plan.h"
#include "study/search.h"

// One model, at one value of each hyperparameter.
typedef struct trial {
    const model_spec *spec;
    run_options options;
    json_t *values; // The hyperparameters that differ between its model's trials, except the rate.
    json_t *runs;   // As outcome_json gives them, with a `seed` and a `status`.
} trial;

// What gets a result: a model, at the best of its trials.
typedef struct candidate {
    LIST(trial *) trials;
    size_t size;       // Entrants with the same sizes have the same number.
    size_t extensions; // Rates that were added beyond those given.
} candidate;

typedef struct known_digest {
    const blueprint *blueprint;
    batch_shape shape;
    uint64_t digest;
} known_digest;

// Set the first fields, and leave the rest zero.
typedef struct study {
    training_data data;
    const char *folder;
    // A candidate is a block at one size, and all else is tuned: hopeless runs are stopped, and the
    // rates are extended. Otherwise each model is a candidate.
    bool tunes;

    struct study *pretraining; // Makes the runs that these start from; or NULL.
    bool is_pretraining;
    bool lists_optimizers;

    const request *req;
    const device_job *job;
    LIST(candidate) candidates;
    LIST(trial *) all_trials;
    LIST(uint64_t) seeds; // That each trial is tried with.
    uint32_t method;
    uint64_t most_trials; // The most trials that a candidate tries.
    uint64_t start_hash;  // Of the weights of --model.
    LIST(blueprint *) owned;
    LIST(known_digest) digests;
    size_t runs_done, runs_expected;
    arena memory;
} study;

enum { MAX_SEEDS = 100 };

#define SEARCH_OPTIONS                                                                             \
    {"lr", "X,X,...",                                                                              \
     "the peak rates, or a range X..Y (5e-4,1e-3,2e-3,4e-3; a tenth with --weights)"},             \
        {"search", SEARCH_NAMES,                                                                   \
         "how to try the values that are given as lists or ranges (grid)"},                        \
    {                                                                                              \
        "trials", "N", "for random and bayes, the combinations that each block tries (12)"         \
    }

// ---- Its trials (study.c) -----------------------------------------------------------------------

// Before the data is read: parses the options that are not lists.
tfvk_status study_open(study *w, const request *req, tfvk_error *err);

tfvk_status study_start(study *w, const request *req, const device_job *job, tfvk_error *err);
tfvk_status study_copy_trial(study *w, const trial *from, trial **out,
                             tfvk_error *err); // With no runs.
void study_free(study *w);
bool share_sizes(const model_spec *a, const model_spec *b);

// A hash of what the model computes at each length that the data has, with its gradients.
tfvk_status study_digest(study *w, const model_spec *s, uint64_t *out, tfvk_error *err);

// In place of the length that the options give its runs.
void set_steps(trial *c, uint64_t steps);

// The caller releases the recipe.
tfvk_status study_plan(study *w, const trial *c, uint64_t seed, training *out, tfvk_error *err);

// ---- Its runs (runs.c) -------------------------------------------------------------------

typedef struct wanted_run {
    trial *trial;
    uint64_t seed;
    const trial *rival; // The run stops if it has no hope against this one; or NULL.
    bool is_graded;     // On any --score.
} wanted_run;

// Fails now, and on all ranks alike, if any run could not be made.
tfvk_status study_check(study *w, tfvk_error *err);

// Shares them among the ranks and devices, and appends each result to its trial.
tfvk_status study_take(study *w, const wanted_run *runs, size_t count, tfvk_error *err);

// ---- Its devices (devices.c) -------------------------------------------------------------

tfvk_status study_settle_precision(study *w,
                                   tfvk_error *err); // bf16 for all, if one overflows f16.
tfvk_status study_choose_kernels(study *w, tfvk_error *err);

// ---- Its multiple choice (questions.c) ---------------------------------------------------------

// These do nothing without --score. The second gives a finished run its "score".
tfvk_status study_check_questions(const study *w, tfvk_error *err);
tfvk_status study_grade(const study *w, const training *run, json_t *result, tfvk_error *err);

// ---- What its runs start from (pretraining.c) ---------------------------------------------

extern const option pretraining_options[];

// It does nothing without --pretrain.
tfvk_status study_add_pretraining(study *w, const request *req, tfvk_error *err);

// The trial of `w->pretraining` whose runs those of `c` start from.
tfvk_status pretraining_trial(study *w, const trial *c, trial **out, tfvk_error *err);

// ---- Its search (tuning.c) ---------------------------------------------------------------

size_t study_search_runs(const study *w); // Without any extensions.
tfvk_status study_search(study *w, tfvk_error *err);

estimate trial_loss(const trial *c);         // NaN if it has no runs, or if any diverged.
const trial *best_trial(const candidate *e); // One that was tried, even if all diverged; or NULL.

// ---- Its times (timing.c) ----------------------------------------------------------------

typedef struct timing {
    estimate step_seconds;
    estimate speedup; // Of a step, against the first trial's.
} timing;

// Times the trials side by side. The folder keeps the times under that name, for the same trials.
tfvk_status study_time(study *w, const char *name, const trial *const *trials, size_t count,
                       timing **out, tfvk_error *err);

// The same for `all_trials`, before any run. It fails if one cannot be timed.
tfvk_status study_time_all(study *w, timing **out, tfvk_error *err);

// ---- Its results (results.c) -------------------------------------------------------------

// Of the runs of `best`, with all the trials that the candidate tried.
json_t *candidate_json(const study *w, const candidate *e, const trial *best, timing time);

tfvk_status study_write(const study *w, const char *name,
                        tfvk_error *err); // The request's results.

// Fails unless the folder is empty, or a study's.
tfvk_status study_check_folder(const study *w, tfvk_error *err);

label study_kept_precision(const study *w); // Of the runs that the folder has; empty with none.
