// Steps of training. The host queues one while the device runs the one before.
#pragma once

#include "distributed/exchange.h"
#include "model/plan_cache.h"
#include "optim/optimizer.h"

typedef struct step_result {
    uint64_t step;   // From 0.
    double loss;     // Before the update.
    double aux_loss; // NaN if the block adds none.
    uint64_t targets;
    double rate, gradient_norm;
    double loss_scale; // For the next step.
    bool skipped;      // Its gradients overflowed, so the weights are as they were.
    double finished;   // By clock_seconds.
} step_result;

// Zero is an empty trainer.
typedef struct trainer {
    plan_cache *plans; // Borrowed, so that evaluation shares their memory.
    optimizer optimizer;
    gpu_program *clear_totals;
    staging results;
    step_result queued[2];
    uint64_t seed;
    uint64_t step;     // The next to be queued.
    exchange exchange; // If it is made, every rank takes each step, with all their gradients.
} trainer;

// Destroy it whether or not this succeeds.
tfvk_status trainer_create(plan_cache *plans, muon_options muon, uint64_t seed, trainer *out,
                           tfvk_error *err);
void trainer_destroy(trainer *t);

// A step's batch, in parts whose gradients add up. Each target weighs the same, whichever part or
// process has it.
typedef struct step_work {
    const token_batch *parts;
    size_t count;
    uint64_t targets;   // Of the whole step; 0 if these parts are all of it.
    uint32_t first_row; // Of each part, among the rows of all ranks.
} step_work;

// A step is queued in two halves. At most two steps may be waiting to be collected.
tfvk_status trainer_submit_gradients(trainer *t, step_work work, tfvk_error *err);
tfvk_status trainer_submit_update(trainer *t, const optimizer_options *options, tfvk_error *err);
tfvk_status trainer_submit(trainer *t, const token_batch *b, const optimizer_options *options,
                           tfvk_error *err);

// Waits for the oldest step. Fails with TFVK_ERR_RESULT if the model has diverged.
tfvk_status trainer_collect(trainer *t, step_result *out, tfvk_error *err);

static inline uint64_t trainer_waiting(const trainer *t)
{
    return t->results.posted - t->results.collected;
}

uint32_t dropout_seed(uint64_t seed, uint64_t step, uint32_t part);
