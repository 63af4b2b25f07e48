// A benchmark case: one model in one mode, and what was measured of it.
#pragma once

#include "bench/breakdown.h"
#include "generate/decoder.h"
#include "model/create.h"
#include "train/outline.h"
#include "train/trainer.h"

typedef enum case_status { CASE_OK, CASE_UNSUPPORTED, CASE_WRONG, CASE_FAILED } case_status;
#define CASE_STATUS_NAMES "ok|unsupported|wrong|failed"

// Set the first fields, and leave the rest zero.
typedef struct bench_case {
    const blueprint *blueprint;
    const checkpoint *saved; // NULL for a model that starts afresh.
    batch_shape shape;
    run_mode mode;
    muon_options muon;
    case_status status; // One that starts as other than CASE_OK is passed over.
    const char *cause;
    bool overflowed; // Its first loss was not finite.

    uint32_t group; // Cases of one group were on the device together.
    bool steady;    // Its warm-up ended because its times had settled.
    uint64_t warm_up_steps, steps_per_sample;
    LIST(double) step_seconds; // One for each round of its group.
    LIST(double) megahertz;    // The device's clock after each, where it can be read.
    double watts, celsius;     // While it ran alone; NaN if they cannot be read.
    double model_flops;        // Of a step, by the usual count.
    uint64_t device_bytes;
    breakdown launches;

    // While it is loaded.
    model model;
    plan_cache plans;
    trainer trainer;
    decoder decoder;
    batch_plan *batch_plan;
    token_batch tokens;
    float *logits; // Of a decoding step.
    uint64_t steps;
    arena memory;
} bench_case;

// Unload it whether or not this succeeds.
tfvk_status bench_case_load(bench_case *c, gpu *device, const target *t, tfvk_error *err);
void bench_case_unload(bench_case *c);

// Takes a first step in memory that starts as NaN. Fails with TFVK_ERR_RESULT unless its loss is
// finite, and is the one that the kernels of core Vulkan give.
tfvk_status bench_case_check(bench_case *c, tfvk_error *err);

// The mean time of some steps on random tokens, which the host queues ahead as training does.
// A decoding step adds one token to each row, in the middle of the context.
tfvk_status bench_case_time(bench_case *c, uint64_t steps, double *seconds, tfvk_error *err);
tfvk_status bench_case_profile(bench_case *c, arena *memory,
                               tfvk_error *err); // Fills `launches` and `model_flops`.

uint64_t bench_case_step_tokens(const bench_case *c);
