// A whole step, planned and not built. It needs no device, and need not fit one.
#pragma once

#include "model/batch_plan.h"
#include "optim/optimizer.h"

typedef enum run_mode { MODE_TRAIN, MODE_INFER, MODE_DECODE } run_mode;
#define MODE_NAMES "train|infer|decode"

model_use use_in(run_mode mode, muon_options muon, const target *t);

// Must stay in place.
typedef struct step_outline {
    run_mode mode;
    target target;
    model model;
    kv_cache cache;
    batch_plan batch_plan;
    optimizer update; // Empty but in training.
} step_outline;

// Destroy it whether or not this succeeds. In decoding, the shape's length is the capacity.
tfvk_status step_outline_create(const blueprint *b, const target *t, run_mode mode,
                                muon_options muon, batch_shape shape, step_outline *out,
                                tfvk_error *err);
void step_outline_destroy(step_outline *o);

typedef struct step_cost {
    uint64_t launches;
    double flops;              // Of products and attention.
    uint64_t bytes;            // Read and written, counting each operand once in each launch.
    uint64_t activation_bytes; // The working memory.
    uint64_t peak_bytes;       // That, the model and all else on the device.
} step_cost;

step_cost step_outline_cost(const step_outline *o);
