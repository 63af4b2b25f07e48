// A model's forward pass, with or without the backward, for one batch and length: planned and
// recorded once, then replayed.
#pragma once

#include "model/model.h"
#include "plan/mailbox.h"
#include "plan/plan.h"

typedef struct pass_options {
    uint32_t batch, length;
    bool gradients; // Into the model's; also turns dropout on.
    bool logits;    // Keep them all, to be read afterwards.
} pass_options;

// The parts of the buffer that carries a step to the device.
enum { STEP_HEADER, STEP_IDS, STEP_TARGETS, STEP_USERS, STEP_PART_COUNT };

// Zero is an empty pass.
typedef struct pass {
    const model *model;
    pass_options options;
    plan plan;
    const tensor *logits;
    gpu_span inputs, parts[STEP_PART_COUNT];
    mailbox upload;
} pass;

// Destroy it whether or not this succeeds. If it does not fit, the error names a batch that would.
tfvk_status pass_create(const model *m, pass_options options, pass *out, tfvk_error *err);
void pass_destroy(pass *p);

// Only the schedule, which needs no device.
tfvk_status pass_outline(const model *m, pass_options options, pass *out, tfvk_error *err);

// Queues a run on windows [batch, length + 1]: the inputs are the first `length` of each, and the
// targets the last. The sum of the losses is left in the model's scalars.
tfvk_status pass_submit(pass *p, const uint32_t *windows, uint32_t dropout_seed, tfvk_error *err);

// Waits for the last run, and gives its mean loss.
tfvk_status pass_read_loss(const pass *p, float *loss, tfvk_error *err);
