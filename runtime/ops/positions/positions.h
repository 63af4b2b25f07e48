// Rotary and sinusoidal positions.
#pragma once

#include "compiler/codegen/launch.h"

enum { USUAL_ROPE_BASE = 10000 };

typedef struct rotary {
    uint32_t d_head, turned; // The first `turned` channels of each head turn, in pairs.
    double base;
    const double *scalings; // How many times more slowly each pair turns, or NULL.
} rotary;

// `angles` is what rope_angles gave for the same length.
tensor *rope_angles(graph *g, uint32_t length, const rotary *how);
tensor *op_rope(graph *g, tensor *x, tensor *angles, uint32_t turned);
tensor *op_sinusoids(graph *g, uint32_t length, uint32_t channels);
