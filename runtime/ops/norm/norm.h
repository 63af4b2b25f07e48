// LayerNorm and RMSNorm.
#pragma once

#include "compiler/codegen/launch.h"

typedef struct norm_attributes {
    bool centred;
    float eps;
} norm_attributes;

enum { NORM_X, NORM_WEIGHT, NORM_BIAS };
enum { NORM_STATS }; // The result is the epilogue's.
enum { NORM_BACKWARD_X, NORM_BACKWARD_DY, NORM_BACKWARD_WEIGHT, NORM_BACKWARD_STATS };
enum { VALUE_NORMED = VALUE_SHOWN + 2 }; // The backward kernel shows x, dy and this.

uint32_t norm_backward_parts(const node *n, const gpu_info *device);
void lower_norm(lowering *l, const node *n);
void lower_norm_backward(lowering *l, const node *n);

// LayerNorm, or RMSNorm when not `centred`. The bias may be NULL.
tensor *op_norm(graph *g, tensor *x, tensor *weight, tensor *bias, bool centred, double eps);
