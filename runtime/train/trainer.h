// The loop: steps of training, or of the forward pass alone. The host prepares and queues each
// step while the device runs the one before.
#pragma once

#include "base/random.h"
#include "model/pass.h"
#include "train/optimizer.h"

typedef struct trainer_options {
    pass_options pass; // Without gradients, nothing is updated.
    optimizer_options optimizer;
    uint64_t seed;
} trainer_options;

typedef struct step_result {
    uint64_t step; // From 0.
    double loss;   // Before the update.
    double gradient_norm;
    double loss_scale; // For the next step.
    bool skipped;      // Its gradients overflowed, so the weights are as they were.
    double finished;   // By clock_seconds.
} step_result;

typedef struct trainer_hooks {
    // Fills windows [batch, length + 1], from a stream that depends on the seed and the step alone.
    void (*fill)(void *context, rng stream, uint32_t batch, uint32_t length, uint32_t *windows);
    void (*report)(void *context, const step_result *result); // Optional.
    void *context;
} trainer_hooks;

// Zero is an empty trainer.
typedef struct trainer {
    pass pass;
    optimizer optimizer;
    mailbox results;
    uint32_t *windows;
    uint64_t seed;
} trainer;

// Destroy it whether or not this succeeds.
tfvk_status trainer_create(const model *m, const trainer_options *options, trainer *out,
                           tfvk_error *err);
void trainer_destroy(trainer *t);

// Runs more steps, and returns when all are reported. Stops when the model has diverged.
tfvk_status trainer_run(trainer *t, uint64_t steps, const trainer_hooks *hooks, tfvk_error *err);
