// What the checks share. Each fails with TFVK_ERR_RESULT or TFVK_ERR_INPUT if the block is at
// fault.
#pragma once

#include "check/check.h"
#include "model/plan_cache.h"

typedef struct subject {
    const check_job *job;
    const tfvk_settings *settings;
    model model;
    plan_cache plans;
    kv_cache held;      // As in plan_options.
    token_batch tokens; // Random and full when a check starts.
    bool sees_only_logits;
    check_report *report;
    arena memory; // Freed after each check.
} subject;

// Every value of a plan that could be looked at, in the order in which they were made.
typedef struct sighting {
    const char *title;
    tfvk_shape shape;
    float *values;
    bool from_kernel, on_source;
} sighting;

typedef LIST(sighting) sightings;

tfvk_status draw_tokens(subject *t, uint32_t length, tfvk_error *err); // Sets `tokens`.

// Runs the tokens, in memory that starts as `filler`. The logits come last on the way forward, and
// the parameters' gradients last of all.
tfvk_status observe(subject *t, const token_batch *tokens, bool gradients, float filler,
                    sightings *out, tfvk_error *err);

// The forward pass with a probe on every value, for naming a culprit. NULL if it cannot be made.
const batch_plan *watched_plan(subject *t);

// Within rounding of `wanted`, whose size is `scale`. NaN is not.
bool is_close(const subject *t, float got, float wanted, double scale);
double largest_of(const float *values, size_t count);

tfvk_status check_finite(subject *t, tfvk_error *err);
tfvk_status check_written(subject *t, tfvk_error *err);
tfvk_status check_repeatable(subject *t, tfvk_error *err);
tfvk_status check_causal(subject *t, tfvk_error *err);
tfvk_status check_rows(subject *t, tfvk_error *err);
tfvk_status check_padding(subject *t, tfvk_error *err);
tfvk_status check_decoding(subject *t, tfvk_error *err);
tfvk_status check_gradients(subject *t, tfvk_error *err);
tfvk_status check_precision(subject *t, tfvk_error *err);
tfvk_status check_used(subject *t, tfvk_error *err);
