// A model's forward pass, with or without the backward, for one shape of batch: planned and
// recorded once, then replayed.
#pragma once

#include "compiler/plan/plan.h"
#include "model/inputs.h"
#include "model/model.h"
#include "ops/ops.h"

typedef enum batch_output { TO_LOSS, TO_LOGITS, TO_LAYERS, TO_CACHE } batch_output;

// What is kept of the values inside the layers.
typedef enum batch_watch {
    WATCH_NOTHING,
    WATCH_LAYERS,
    WATCH_ATTENTION_TOO,
    WATCH_ALL
} batch_watch;

typedef struct plan_options {
    batch_shape shape;
    bool gradients;   // Into the model's; also turns dropout on.
    bool accumulates; // Adds to the gradients and the loss that are there.
    bool logits;      // Keep them all, to be read afterwards.
    bool scores;      // Keep each token's loss and, without gradients, whether its best guess hit.
    batch_output output;
    batch_watch watch;
    kv_cache *cache; // For decoding. A plan TO_CACHE also stores what the encoder gives.
    // For finite differences: values that have no gradient, such as the experts that were chosen,
    // are written here. A plan that `replays` reads them instead.
    kv_cache *held;
    bool replays;
} plan_options;

// A value that was kept, and what made it: "layer 0, operation conv, kernel conv_backward".
typedef struct probe {
    const tensor *tensor;
    const char *title;
    scope scope;
} probe;

typedef struct attention_probe {
    const tensor *q, *k;
    const attention *shape;
    scope scope;
} attention_probe;

// Zero is an empty plan.
typedef struct batch_plan {
    const model *model;
    plan_options options;
    plan plan;
    step_inputs inputs;
    const tensor *logits, *token_losses, *token_hits;
    LIST(probe) probes; // In the order in which they are made.
    LIST(attention_probe) attentions;
    tensor_list parameters;
    uint64_t targets; // Of the last run.
    // By bucket, once ranks have run it: the first command that needs its weights, and the end of
    // those that make its gradients.
    plan_part *bucket_uses;
} batch_plan;

// Destroy it whether or not this succeeds. If it does not fit, the error names a batch that would.
tfvk_status batch_plan_create(const model *m, plan_options options, batch_plan *out,
                              tfvk_error *err);
void batch_plan_destroy(batch_plan *p);

// All of that but plan_build: it schedules, with variants that have been checked on the device.
// It may count on `spare_bytes` of the memory that is in use.
tfvk_status batch_plan_prepare(const model *m, plan_options options, uint64_t spare_bytes,
                               batch_plan *out, tfvk_error *err);

// Only the schedule, which needs no device.
tfvk_status batch_plan_outline(const model *m, plan_options options, batch_plan *out,
                               tfvk_error *err);

// Refuses as pass_create would, before time and memory go into making the model.
tfvk_status batch_plan_foresee(const blueprint *b, const gpu *device, const target *t,
                               model_use use, plan_options options, tfvk_error *err);

// Queues a run. The sum of the losses is left in the model's scalars.
tfvk_status batch_plan_submit(batch_plan *p, const token_batch *b, step_options step,
                              tfvk_error *err);

// Only its inputs, for a caller that queues the commands in parts.
tfvk_status batch_plan_post(batch_plan *p, const token_batch *b, step_options step,
                            tfvk_error *err);

// Waits for the last run, and gives its mean loss.
tfvk_status batch_plan_read_loss(const batch_plan *p, float *loss, tfvk_error *err);
tfvk_status batch_plan_read_aux_loss(const batch_plan *p, float *loss,
                                     tfvk_error *err); // With gradients.
