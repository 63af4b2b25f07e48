// Tests any block, as a whole model on a device.
#pragma once

#include "base/listener.h"
#include "checkpoint/checkpoint.h"

typedef struct check_result {
    const char *name;
    const char *claim;
    bool passed;
    const char *fault; // If it failed: what was seen, and at which parameter or operation.
} check_result;

// A layer's output, at the saved weights, or else at the block's own initial values.
typedef struct activation_size {
    double rms, largest;
} activation_size;

typedef struct check_report {
    uint32_t length;
    LIST(check_result) checks;
    LIST(activation_size) layers;
} check_report;

typedef struct check_job {
    const blueprint *blueprint;
    const checkpoint *saved; // Or NULL.
    gpu *device;
    const target *target;
    uint32_t batch;
    uint32_t length;     // The context grows to this, if it must.
    uint32_t run_length; // 16 bits are checked at this, if it is longer.
    // Causality is also checked at these, by the logits alone. None is past the context.
    const uint32_t *other_lengths;
    size_t other_count;
    uint64_t seed;
    const char *only; // The checks to run, with bars between; NULL for all.
    arena *memory;    // For the report.
    listener *listener;
} check_job;

// A check that fails is in the report, and is no error.
tfvk_status check_block(const check_job *job, check_report *out, tfvk_error *err);
