// Elementwise operations, and broadcasting.
#pragma once

#include "compiler/codegen/launch.h"

void lower_map(lowering *l, const node *n);
void lower_expand(lowering *l, const node *n); // Its attribute is the widened shape.

extern const operation map_operation, expand_operation;

// By its name in compiler/graph/elementwise.c. The operands broadcast, and those that it lacks are
// NULL.
tensor *op_map(graph *g, const char *name, tensor *a, tensor *b, tensor *c);
tensor *op_number(graph *g, double value); // [1]
tensor *op_add(graph *g, tensor *a, tensor *b);
tensor *op_mul(graph *g, tensor *a, tensor *b);
tensor *op_scale(graph *g, tensor *x, double factor);
tensor *op_head_scale(graph *g, tensor *x, tensor *gains); // A gain for each head, or each token's.
tensor *op_dropout(graph *g, tensor *x);                   // At the step's rate.
tensor *op_activate(graph *g, tensor *x, uint32_t activation);

typedef struct scaled_tensor {
    tensor *x, *gains;
} scaled_tensor;

// The two factors of y, if it is a tensor times one row of gains; otherwise y and NULL.
scaled_tensor as_scaled(tensor *y);

tensor *op_expand(graph *g, tensor *x, tfvk_shape shape);
tensor *op_broadcast(graph *g, tensor *x, tfvk_shape shape);  // Checks that, and may give x.
tensor *op_filled_row(graph *g, uint32_t cols, double value); // A constant.
tensor *op_zeros(graph *g, tfvk_shape shape);
