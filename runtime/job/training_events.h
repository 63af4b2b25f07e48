// What a caller hears of a run while it trains.
#pragma once

#include "job/training_plan.h"

// Set the first fields, and leave the rest zero.
typedef struct training_events {
    const training *run;
    listener *listener;
    const char *title; // Before the text of its progress; may be "".

    // Optional, for one of many runs. Its progress is then that of them all.
    size_t runs_before, runs_in_all;
    const listener *canceller; // In place of the listener.
    bool (*is_hopeless)(const void *rival, double share_done, double loss);
    const void *rival;

    bool gave_up; // The run was stopped as hopeless.
    double smoothed_loss, smoothed_seconds, smoothed_tokens, finished;
    uint64_t steps_seen;
} training_events;

// They also stop the run when the caller cancels.
training_hooks training_events_hooks(training_events *events);

void tell_training_start(listener *l, const model_spec *s, const training *run);
