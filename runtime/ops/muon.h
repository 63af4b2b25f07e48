// Muon (Jordan et al., 2024), as torch.optim.Muon has it: Nesterov's momentum, made nearly
// orthogonal by five Newton-Schulz steps.
#pragma once

#include "graph/graph.h"

enum { MUON_LIKE_ADAMW, MUON_ORIGINAL };
#define MUON_SCALE_NAMES "match_rms_adamw|original"

// Zero leaves all to AdamW.
typedef struct muon_options {
    bool is_used;
    double momentum;
    uint32_t scale; // How a step grows with the matrix.
} muon_options;

// Each is [1].
typedef struct muon_step {
    tensor *gradient_factor; // 0 skips the step.
    tensor *rate, *weight_decay;
} muon_step;

typedef struct muon_matrix {
    tfvk_shape shape;
    gpu_span weight, gradient, momentum;
    gpu_span direction; // Gets what the rate multiplies, without the decay.
} muon_matrix;

// Updates them in place, and gives the new weights.
tensor *op_muon(graph *g, const muon_matrix *m, muon_options options, muon_step step);
