// AdamW, or Muon with AdamW, after gradient clipping, as a plan of its own that follows the
// backward pass.
#pragma once

#include "compiler/plan/plan.h"
#include "compiler/plan/staging.h"
#include "model/model.h"
#include "optim/muon.h"

enum { LR_SCHEDULE_COSINE, LR_SCHEDULE_LINEAR, LR_SCHEDULE_WSD };
#define LR_SCHEDULE_NAMES "cosine|linear|wsd"

typedef struct optimizer_options {
    double rate, min_rate; // The peak, and where the schedule ends.
    uint32_t lr_schedule;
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

static inline model_use training_with(muon_options muon)
{
    return muon.is_used ? FOR_MUON : FOR_ADAMW;
}

// Zero is an empty optimizer.
typedef struct optimizer {
    const model *model;
    muon_options muon;
    plan plan;
    gpu_span hyper;
    staging upload;
} optimizer;

// Destroy it whether or not this succeeds.
tfvk_status optimizer_create(const model *m, muon_options muon, optimizer *out, tfvk_error *err);
tfvk_status optimizer_submit(optimizer *o, const optimizer_options *options, uint64_t step,
                             tfvk_error *err);
void optimizer_destroy(optimizer *o);

// Only the schedule, which needs no device.
tfvk_status optimizer_outline(const model *m, muon_options muon, optimizer *out, tfvk_error *err);
