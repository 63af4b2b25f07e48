// What `tfvk run` shows.
#pragma once

#include "hardware.h"
#include "profile/contender.h"

// One model's run, as it goes.
typedef struct run_log {
    const subject *subject;
    const hardware *hardware;
    const char *data; // Where the tokens come from, in words.
    pass_options shape;
    uint64_t steps;
    bool quiet; // Nothing on standard output.

    double *losses; // One for each step.
    uint64_t done, skipped;
    double warm, finished; // When the run had warmed up, and when it last reported.
} run_log;

void run_log_begin(run_log *log);
void run_log_step(run_log *log, const step_result *result);
json_t *run_log_end(const run_log *log);
