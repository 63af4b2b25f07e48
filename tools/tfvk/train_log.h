// What people see of a run while it trains, and after.
#pragma once

#include "course.h"

typedef struct train_log {
    const training *run;
    const char *title; // Before the progress bar's text; may be "".
    bool quiet;        // Nothing on standard output.

    double smoothed_loss, smoothed_seconds, smoothed_tokens, finished;
    uint64_t steps_seen;
    bool has_heading;
} train_log;

// They also stop the run at Ctrl-C.
training_hooks train_log_hooks(train_log *log);

void print_plan(const subject *s, const training *run);
tfvk_status print_score(const char *title, const json_t *scored, tfvk_error *err);
