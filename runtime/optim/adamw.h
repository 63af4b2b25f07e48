// Gradient clipping and AdamW, over many parameters at once.
// shaders/optim/optimizer.glsl is the kernels' side.
#pragma once

#include "compiler/graph/graph.h"

typedef struct adamw_hyper {
    float rate, weight_decay, epsilon, clip; // A clip of 0 is none.
    float one_minus_beta1, one_minus_beta2, muon_rate, unused;
} adamw_hyper;

typedef struct adamw_state {
    float loss_scale, steps_at_scale, unused[2];
    float correction1, correction2;
    float factor; // What the last step's gradients were multiplied by; 0 if it was skipped.
    float norm;   // Of the last step's gradients, unscaled and before clipping.
} adamw_state;

#define ADAMW_ROWS TFVK_SHAPE(2, 4) // The shape of either struct as a tensor.

// What a step's updates share, each as ADAMW_ROWS.
typedef struct adamw_step {
    tensor *hyper, *state;
} adamw_step;

// Updates the state from the gradients' sum of squares. A step whose gradients are not finite is
// skipped. With `dynamic_scale`, the loss scale follows the overflows.
adamw_step op_adamw_prepare(graph *g, tensor *squares, gpu_span hyper, gpu_span state,
                            bool dynamic_scale);

// Parameters of one group, as tensors of one shape that have storage.
typedef struct update_operands {
    tensor *weight, *gradient, *mean, *square; // Muon has no squares.
    tensor *narrow_weight;                     // Is only written; NULL in f32.
    double lr_scale;
    bool decays;
} update_operands;

// Updates the weights and the moments in place.
void op_adamw(graph *g, const update_operands *of, adamw_step step);
