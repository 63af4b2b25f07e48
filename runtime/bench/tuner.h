// Finds the fastest correct kernels for a model's step on one device, by timing them.
//
// Each of the step's problems is timed alone, at its real size and with its epilogue. Candidates
// are taken in turn, for all problems at once, so that their kernels compile side by side. One that
// wins must also pass the check on first use.
#pragma once

#include "base/listener.h"
#include "train/outline.h"

// The most that a quick search takes, and the least work that repays it if it saves a fifth.
#define QUICK_SEARCH_SECONDS 20.0
#define LEAST_TUNED_SECONDS (5 * QUICK_SEARCH_SECONDS)

typedef struct tuned_problem {
    choice usual;
    method best;
    double usual_seconds, best_seconds;
} tuned_problem;

typedef LIST(tuned_problem) tuned_problems;

typedef struct tuner_job {
    const blueprint *blueprint;
    gpu *device;
    target *target; // Gains the choices. A family that it forces is left as it is.
    batch_shape shape;
    run_mode mode;
    double steps; // That will follow.
    // A quick search takes a short list, and the large problems that have no choice
    // yet. A thorough one takes all of both, for as long as that needs.
    bool thorough;
    arena *memory; // For the choices and the result.
    listener *listener;
} tuner_job;

tfvk_status tune(const tuner_job *job, tuned_problems *out, tfvk_error *err);
