// AdamW after gradient clipping, as a plan of its own that follows the backward pass.
#pragma once

#include "model/model.h"
#include "plan/plan.h"
#include "plan/staging.h"

typedef struct optimizer_options {
    double rate, min_rate; // The peak, and where the cosine ends.
    uint64_t warmup, steps;
    double beta1, beta2, epsilon, weight_decay;
    double clip; // Of the gradients' norm; 0 for none.
} optimizer_options;

// A constant rate of 1e-3, and the usual betas, decay and clipping.
optimizer_options optimizer_defaults(void);

// A linear warm-up, then a cosine. Steps count from 0.
double rate_at(const optimizer_options *options, uint64_t step);

// Zero is an empty optimizer.
typedef struct optimizer {
    const model *model;
    gpu_span *means, *squares; // Adam's two moments, by bank.
    plan plan;
    gpu_span hyper;
    staging upload;
    arena memory;
} optimizer;

// Destroy it whether or not this succeeds.
tfvk_status optimizer_create(const model *m, optimizer *out, tfvk_error *err);
tfvk_status optimizer_submit(optimizer *o, const optimizer_options *options, uint64_t step,
                             tfvk_error *err);
void optimizer_destroy(optimizer *o);

// Only the schedule, which needs no device.
tfvk_status optimizer_outline(const model *m, optimizer *out, tfvk_error *err);
