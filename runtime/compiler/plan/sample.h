// One node of a step, alone in a graph of its own, to be checked or timed. Its tensors keep their
// formats and strides, so on a GPU it gets the very kernels that the step will run.
#pragma once

#include "compiler/codegen/sample_rules.h"
#include "compiler/plan/plan.h"

// Zero is an empty sample.
typedef struct sample {
    plan plan;
    const node *node;
} sample;

// A small one is a few tiles long, and as ragged as the original.
typedef enum sample_size { REAL_SIZE, SMALL_SIZE } sample_size;

const sample_rules *sample_rules_of(const node *n); // Never NULL.

// The original has been scheduled. Destroy the plan whether or not this succeeds.
tfvk_status sample_schedule(const node *original, sample_size size, const target *t, sample *out,
                            tfvk_error *err);

// Makes all their pipelines at once, on all cores.
tfvk_status samples_compile(gpu *device, const sample *samples, size_t count, tfvk_error *err);

// Runs it on zeros, in `shared`. A first time above `hopeless` is not repeated.
tfvk_status sample_time(sample *s, gpu *device, workspace *shared, double hopeless, double *seconds,
                        tfvk_error *err);

// The rest is in sample_check.c.

typedef struct sample_results {
    float *values[NODE_MAX_OUTPUTS]; // With their padding.
    size_t counts[NODE_MAX_OUTPUTS];
} sample_results;

// Runs it on random inputs, which are the same for every sample of one node.
tfvk_status sample_run(sample *s, gpu *device, arena *memory, sample_results *out, tfvk_error *err);

// Fails with TFVK_ERR_RESULT if they differ by more than rounding explains.
tfvk_status sample_compare(const sample *s, const sample_results *got, const sample_results *core,
                           tfvk_error *err);
