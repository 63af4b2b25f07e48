// The losses and times of `run`, as events and as a result.
#pragma once

#include "job/device_job.h"
#include "train/outline.h"

// One model's run, as it goes.
typedef struct run_log {
    const model_spec *spec;
    const tfvk_device *device;
    listener *listener;
    run_mode mode;
    const char *data; // Where the tokens come from, in words.
    batch_shape shape;
    uint64_t steps;

    double *losses; // One for each step.
    uint64_t done, skipped;
    double warm, finished;                // When the run had warmed up, and when it last reported.
    double first_aux_loss, last_aux_loss; // NaN for none.
} run_log;

// These two fail if the caller cancels.
tfvk_status run_log_begin(run_log *log, tfvk_error *err);
tfvk_status run_log_step(run_log *log, double loss, double aux_loss, bool skipped, tfvk_error *err);
json_t *run_log_end(const run_log *log);

json_t *run_log_cost(const run_log *log, step_cost cost); // In place of all those, for a dry run.
