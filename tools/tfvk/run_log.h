// What `tfvk run` shows.
#pragma once

#include "hardware.h"
#include "profile/contender.h"

// One model's run, as it goes.
typedef struct run_log {
    const subject *subject;
    tfvk_device *device;
    run_mode mode;
    const char *data; // Where the tokens come from, in words.
    batch_shape shape;
    uint64_t steps;
    bool quiet; // Nothing on standard output.

    double *losses; // One for each step.
    uint64_t done, skipped;
    double warm, finished; // When the run had warmed up, and when it last reported.
} run_log;

void run_log_begin(run_log *log);
void run_log_step(run_log *log, double loss, bool skipped);
json_t *run_log_end(const run_log *log);

json_t *run_log_cost(const run_log *log, step_cost cost); // In place of all those, for --dry-run.
