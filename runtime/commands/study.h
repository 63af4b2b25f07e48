// What `sweep` and `compare` share: many runs of several models, each kept in a folder of its own.
#pragma once

#include "commands/training_plan.h"
#include "profile/statistics.h"
#include "train/search.h"

// One model at one rate, and one value of each of the optimizer's flags that was given as a list.
typedef struct cell {
    const model_spec *spec;
    double rate;
    json_t *flags; // Those, as they would be typed.
    json_t
        *values; // They, and whatever else tells it from the entrant's other cells, but its rate.
    uint64_t steps; // In place of the request's length of a run; or 0.
    json_t *runs;   // As outcome_json gives them, with a `seed` and a `status`.
} cell;

// What gets a result: a model, at the best of its cells.
typedef struct entrant {
    LIST(cell *) cells;
    size_t size;       // Entrants with the same sizes have the same number.
    size_t extensions; // Rates that were added beyond those given.
} entrant;

typedef struct known_digest {
    const blueprint *blueprint;
    batch_shape shape;
    uint64_t digest;
} known_digest;

// Set the first fields, and leave the rest zero.
typedef struct study {
    training_data data;
    const char *folder;
    // An entrant is a block at one size, and all else is tuned: hopeless runs are stopped, and the
    // rates are extended. Otherwise each model is an entrant.
    bool tunes;

    struct study *pretraining; // Makes the runs that these start from; or NULL.
    bool is_pretraining;

    const request *req;
    const device_job *job;
    LIST(entrant) entrants;
    LIST(cell *) all_cells;
    LIST(uint64_t) seeds; // That each cell is tried with.
    uint32_t method;
    uint64_t trials;     // The most cells that an entrant tries.
    uint64_t start_hash; // Of the weights of --model.
    LIST(blueprint *) owned;
    LIST(known_digest) digests;
    size_t runs_done, runs_expected;
    arena memory;
} study;

enum { MAX_SEEDS = 100 };

#define SEARCH_OPTIONS                                                                             \
    {"lr", "X,X,...", "the peak rates, or a range X..Y (5e-4,1e-3,2e-3,4e-3)"},                    \
        {"search", SEARCH_NAMES,                                                                   \
         "how to try the values that are given as lists or ranges (grid)"},                        \
    {                                                                                              \
        "trials", "N", "for random and bayes, the combinations that each block tries (12)"         \
    }

// ---- Its cells (study.c) -----------------------------------------------------------------------

tfvk_status study_start(study *w, const request *req, const device_job *job, tfvk_error *err);
tfvk_status study_copy_cell(study *w, const cell *from, cell **out,
                            tfvk_error *err); // With no runs.
void study_free(study *w);
bool share_sizes(const model_spec *a, const model_spec *b);

// A hash of what the model computes at each length that the data has, with its gradients.
tfvk_status study_digest(study *w, const model_spec *s, uint64_t *out, tfvk_error *err);

// The caller releases the recipe.
tfvk_status study_plan(study *w, const cell *c, uint64_t seed, training *out, tfvk_error *err);

// ---- Its runs (study_runs.c) -------------------------------------------------------------------

typedef struct wanted_run {
    cell *cell;
    uint64_t seed;
    const cell *rival; // The run stops if it has no hope against this one; or NULL.
} wanted_run;

// Fails now, and on all ranks alike, if any run could not be made.
tfvk_status study_check(study *w, tfvk_error *err);

// Shares them among the ranks and devices, and appends each result to its cell.
tfvk_status study_take(study *w, const wanted_run *runs, size_t count, tfvk_error *err);

// ---- Its devices (study_devices.c) -------------------------------------------------------------

tfvk_status study_settle_precision(study *w,
                                   tfvk_error *err); // bf16 for all, if one overflows f16.
tfvk_status study_choose_kernels(study *w, tfvk_error *err);

// ---- What its runs start from (study_pretraining.c) ---------------------------------------------

extern const option pretraining_options[];

// Before the data is read. It does nothing without --pretrain.
tfvk_status study_add_pretraining(study *w, const request *req, tfvk_error *err);

// The cell of `w->pretraining` whose runs those of `c` start from.
tfvk_status pretraining_cell(study *w, const cell *c, cell **out, tfvk_error *err);

// ---- Its search (study_search.c) ---------------------------------------------------------------

size_t study_search_runs(const study *w); // Without any extensions.
tfvk_status study_search(study *w, tfvk_error *err);

estimate cell_loss(const cell *c);       // NaN if it has no runs, or if any diverged.
const cell *best_cell(const entrant *e); // One that was tried, even if all diverged; or NULL.

// ---- Its times (study_timing.c) ----------------------------------------------------------------

typedef struct timing {
    estimate step_seconds;
    estimate speedup; // Of a step, against the first cell's.
} timing;

// Times the cells side by side. The folder keeps the times under that name, for the same cells.
tfvk_status study_time(study *w, const char *name, const cell *const *cells, size_t count,
                       timing **out, tfvk_error *err);

// The same for `all_cells`, before any run. It fails if one cannot be timed.
tfvk_status study_time_all(study *w, timing **out, tfvk_error *err);

// ---- Its results (study_results.c) -------------------------------------------------------------

// Of the runs of `best`, with all the cells that the entrant tried.
json_t *entrant_json(const study *w, const entrant *e, const cell *best, timing time);

tfvk_status study_write(const study *w, const char *name,
                        tfvk_error *err); // The request's results.

// Fails unless the folder is empty, or a study's.
tfvk_status study_check_folder(const study *w, tfvk_error *err);

label study_kept_precision(const study *w); // Of the runs that the folder has; empty with none.
