// A model's forward pass, with or without the backward, for one shape of batch: planned and
// recorded once, then replayed.
#pragma once

#include "model/inputs.h"
#include "model/model.h"
#include "plan/plan.h"

typedef enum pass_end { TO_LOSS, TO_LOGITS, TO_HISTORY } pass_end;

// What is kept of the values inside the layers.
typedef enum pass_watch { WATCH_NOTHING, WATCH_LAYERS, WATCH_ALL } pass_watch;

typedef struct pass_options {
    batch_shape shape;
    bool gradients;   // Into the model's; also turns dropout on.
    bool accumulates; // Adds to the gradients and the loss that are there.
    bool logits;      // Keep them all, to be read afterwards.
    bool scores;      // Keep each token's loss and, without gradients, whether its best guess hit.
    pass_end end;
    pass_watch watch;
    history *history; // For decoding. A pass TO_HISTORY also stores what the encoder gives.
} pass_options;

// A value that was kept, and what made it: "layer 0, operation conv, kernel conv_backward".
typedef struct probe {
    const tensor *tensor;
    const char *title;
    scope scope;
} probe;

// Zero is an empty pass.
typedef struct pass {
    const model *model;
    pass_options options;
    plan plan;
    step_inputs inputs;
    const tensor *logits, *token_losses, *token_hits;
    LIST(probe) probes; // In the order in which they are made.
    tensor_list parameters;
    uint64_t targets; // Of the last run.
} pass;

// Destroy it whether or not this succeeds. If it does not fit, the error names a batch that would.
tfvk_status pass_create(const model *m, pass_options options, pass *out, tfvk_error *err);
void pass_destroy(pass *p);

// All of that but plan_build: it schedules, with variants that have been checked on the device.
// It may count on `spare_bytes` of the memory that is in use.
tfvk_status pass_prepare(const model *m, pass_options options, uint64_t spare_bytes, pass *out,
                         tfvk_error *err);

// Only the schedule, which needs no device.
tfvk_status pass_outline(const model *m, pass_options options, pass *out, tfvk_error *err);

// Refuses as pass_create would, before time and memory go into making the model.
tfvk_status pass_foresee(const blueprint *b, const gpu *device, const target *t, model_use use,
                         pass_options options, tfvk_error *err);

// Queues a run. The sum of the losses is left in the model's scalars.
tfvk_status pass_submit(pass *p, const token_batch *b, step_options step, tfvk_error *err);

// Waits for the last run, and gives its mean loss.
tfvk_status pass_read_loss(const pass *p, float *loss, tfvk_error *err);
