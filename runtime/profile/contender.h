// One model in a benchmark: on the device, checked, and ready to take steps.
#pragma once

#include "model/checkpoint.h"
#include "profile/breakdown.h"
#include "train/trainer.h"

typedef enum run_mode { MODE_TRAIN, MODE_INFER } run_mode;
#define MODE_NAMES "train|infer"

typedef struct contender_spec {
    const blueprint *blueprint;
    const checkpoint *saved; // NULL for a model that starts afresh.
    uint32_t batch;
    run_mode mode;
} contender_spec;

// Zero is an empty contender.
typedef struct contender {
    contender_spec spec;
    model model;
    trainer trainer;
    uint64_t device_bytes;
} contender;

// Destroy it whether or not this succeeds.
tfvk_status contender_create(const contender_spec *spec, gpu *device, const target *t,
                             contender *out, tfvk_error *err);
void contender_destroy(contender *c);

// Takes a first step in memory that starts as NaN. Fails with TFVK_ERR_RESULT unless its loss is
// finite, and is the one that the kernels of core Vulkan give.
tfvk_status contender_check(contender *c, tfvk_error *err);

// The mean time of some steps on random tokens, which the host queues ahead as training does.
tfvk_status contender_time(contender *c, uint64_t steps, double *seconds, tfvk_error *err);
tfvk_status contender_profile(const contender *c, arena *memory, breakdown *out, tfvk_error *err);

uint64_t contender_step_tokens(const contender_spec *spec);
