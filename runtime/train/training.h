// A whole run: steps, validation, checkpoints, and the test of the best.
#pragma once

#include "train/evaluate.h"
#include "train/run_state.h"
#include "train/trainer.h"

typedef struct training_hooks {
    void (*stepped)(void *context, const step_result *result);
    void (*scoring)(void *context, split which, double share_done);
    void (*validated)(void *context, const run_state *state);
    bool (*should_stop)(void *context);
    void *context;
} training_hooks;

typedef struct training {
    const blueprint *blueprint;
    const checkpoint *start; // For fine-tuning; or NULL.
    const char *pretrained;  // Or a file of weights to start from; or NULL.
    // Optional: those of `start`, to be closed once they are read. Windows replaces no open file.
    safetensors *start_tensors;
    const dataset *data;
    gpu *device;
    const target *target;
    const mpi_world *ranks;

    optimizer_options optimizer;
    uint32_t batch, length;
    uint32_t accumulate;      // A step is this many batches.
    uint32_t first_row, rows; // This rank's share of each.
    bool by_epochs;
    bool scores_start; // It validates before its first step.
    uint64_t seed, eval_every, save_every;

    const char *folder;
    bool resumes;   // From the folder's `last`. Otherwise any checkpoints there are removed.
    json_t *recipe; // Saved with the run.
    training_hooks hooks;
} training;

// Zero is an empty outcome.
typedef struct training_outcome {
    run_state state;
    uint64_t peak_bytes;       // The most that any rank's device held.
    double waiting_share;      // Of the steps' time, in which a device waited for the exchange.
    bool stopped;              // By should_stop, and saved.
    score scores[SPLIT_COUNT]; // Of the best checkpoint, on the test and gen splits, and a
                               // classifier's valid.
} training_outcome;

// Free the state's memory whether or not this succeeds.
tfvk_status training_run(const training *run, training_outcome *out, tfvk_error *err);

// Takes the run's steps for about that long, at a rate of 0 and with no folder or hooks. All ranks
// get the same time.
tfvk_status training_time_steps(const training *run, double seconds, double *step_seconds,
                                tfvk_error *err);

// The same, until a step is not skipped. It overflows if it diverges first.
tfvk_status training_overflows(const training *run, bool *overflows, tfvk_error *err);

batch_shape training_largest_batch(const training *p); // Of this rank.

// The folder that a run can be resumed from, or an empty path.
path resumable_folder(const char *run_folder);

#define RESULT_FILE "result.json" // In the folder of a run that has ended.
#define MORE_DATA "more data"     // A recipe's list of each --data after the first.
void forget_data_paths(json_t *recipe);
