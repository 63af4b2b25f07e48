// AdamW, or Muon with AdamW, after gradient clipping, as a plan of its own that follows the
// backward pass.
#pragma once

#include "model/model.h"
#include "ops/muon.h"
#include "plan/plan.h"
#include "plan/staging.h"

enum { SCHEDULE_COSINE, SCHEDULE_LINEAR, SCHEDULE_WSD };
#define SCHEDULE_NAMES "cosine|linear|wsd"

typedef struct optimizer_options {
    double rate, min_rate; // The peak, and where the schedule ends.
    uint32_t schedule;
    uint64_t warmup, steps;
    double beta1, beta2, epsilon, weight_decay;
    double clip; // Of the gradients' norm; 0 for none.
    muon_options muon;
    double muon_rate; // The peak for its matrices. It follows the same schedule.
} optimizer_options;

// A constant rate of 1e-3, and the usual betas, decay and clipping.
optimizer_options optimizer_defaults(void);

// A linear warm-up, then the schedule. Steps count from 0.
double rate_at(const optimizer_options *options, uint64_t step);
double muon_rate_at(const optimizer_options *options, uint64_t step);

// Zero is an empty optimizer.
typedef struct optimizer {
    const model *model;
    muon_options muon;
    // Adam's two moments, by bank. For Muon's matrices: the momentum, and the last direction.
    gpu_span *means, *squares;
    plan plan;
    gpu_span hyper;
    staging upload;
    arena memory;
} optimizer;

// Destroy it whether or not this succeeds.
tfvk_status optimizer_create(const model *m, muon_options muon, optimizer *out, tfvk_error *err);
tfvk_status optimizer_submit(optimizer *o, const optimizer_options *options, uint64_t step,
                             tfvk_error *err);
void optimizer_destroy(optimizer *o);

// Muon takes the matrices inside the layers.
bool takes_muon(const optimizer *o, const parameter *p);

// Only the schedule, which needs no device.
tfvk_status optimizer_outline(const model *m, muon_options muon, optimizer *out, tfvk_error *err);
