// Muon (Jordan et al., 2024), as torch.optim.Muon has it: Nesterov's momentum, made nearly
// orthogonal by five Newton-Schulz steps.
#pragma once

#include "optim/adamw.h"

enum { MUON_LIKE_ADAMW, MUON_ORIGINAL };
#define MUON_SCALE_NAMES "match_rms_adamw|original"

// Zero leaves all to AdamW.
typedef struct muon_options {
    bool is_used;
    double momentum;
    uint32_t scale; // How a step grows with the matrix.
} muon_options;

// Updates a stack [matrices, rows, cols] in place. Each is `matrix`, with any rows of zeros after
// it.
void op_muon(graph *g, const update_operands *of, tfvk_shape matrix, muon_options options,
             adamw_step step);
