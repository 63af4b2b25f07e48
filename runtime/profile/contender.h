// One model in a benchmark: on the device, checked, and ready to take steps.
#pragma once

#include "model/checkpoint.h"
#include "model/decoder.h"
#include "profile/breakdown.h"
#include "train/outline.h"
#include "train/trainer.h"

typedef struct contender_spec {
    const blueprint *blueprint;
    const checkpoint *saved; // NULL for a model that starts afresh.
    batch_shape shape;
    run_mode mode;
} contender_spec;

// Zero is an empty contender.
typedef struct contender {
    contender_spec spec;
    model model;
    trainer trainer; // For inference, only its passes.
    decoder decoder;
    batch_plan *batch_plan;
    token_batch tokens;
    float *logits; // Of a decoding step.
    uint64_t steps, device_bytes;
    arena memory;
} contender;

// Destroy it whether or not this succeeds.
tfvk_status contender_create(const contender_spec *spec, gpu *device, const target *t,
                             contender *out, tfvk_error *err);
void contender_destroy(contender *c);

// Takes a first step in memory that starts as NaN. Fails with TFVK_ERR_RESULT unless its loss is
// finite, and is the one that the kernels of core Vulkan give.
tfvk_status contender_check(contender *c, tfvk_error *err);

// The mean time of some steps on random tokens, which the host queues ahead as training does.
// A decoding step adds one token to each row, in the middle of the context.
tfvk_status contender_time(contender *c, uint64_t steps, double *seconds, tfvk_error *err);
tfvk_status contender_profile(const contender *c, arena *memory, breakdown *out, tfvk_error *err);

uint64_t contender_step_tokens(const contender_spec *spec);
