// Runs a graph on tensors that lie between guards of NaN, in memory that starts as NaN. A value
// that is not written, a read past an end and a stray write all show.
#pragma once

#include "compiler/graph/step.h"
#include "compiler/plan/plan.h"
#include "support/fixture.h"

typedef struct step_spec {
    bool bidirectional;
    uint32_t lengths[8];
    double dropout;
} step_spec;

enum { TEST_SEED = 12345 }; // Dropout's.

typedef struct rig {
    fixture *fx;
    plan plan;
    graph *graph;
    LIST(gpu_span) buffers;
} rig;

void rig_open(rig *r, fixture *fx, step_spec step);
tensor *rig_input(rig *r, tfvk_shape shape, const double *values);
tensor *rig_words(rig *r, const uint32_t *words, uint32_t count);
gpu_span rig_output(rig *r, tensor *t);
void rig_run(rig *r);
float *rig_read(rig *r, gpu_span span, tfvk_shape shape); // Checks that its padding is zero.
void rig_close(rig *r);                                   // Checks the guards.

// Normal, and exact in fp32.
double *random_values(fixture *fx, size_t count, double std);
