// The matrix product.
#pragma once

#include "compiler/codegen/sample_rules.h"

typedef struct matmul_form {
    bool a_transposed, b_transposed;
    // Each operand's rows, and the result's, hold this many matrices. They are stacked one after
    // another, or else interleaved: matrix i has rows i, i + batch and so on.
    uint32_t batch;
    bool a_interleaved, b_interleaved, result_interleaved;
} matmul_form;

extern const sample_rules matmul_sample;

void lower_matmul(lowering *l, const node *n);
bool is_product(const node *n);     // Plain, batched or routed.
bool sums_over_rows(const node *n); // It is a product, of the form that a weight's gradient has.

// result[i, j] = sum over k of A[i, k] B[j, k], where a transposed operand is stored as [k, i].
// Leading dimensions count as rows; if `a` is not transposed, the result has them too.
tensor *op_matmul(graph *g, tensor *a, bool a_transposed, tensor *b, bool b_transposed);
// The same for each matrix of a batch. The caller gives a shape that fits.
tensor *op_batched_matmul(graph *g, tensor *a, tensor *b, matmul_form form, tfvk_shape shape);

tensor *op_linear(graph *g, tensor *x, tensor *weight, tensor *bias);

// Each head of x by its own weight, of [heads, out, in].
tensor *op_head_linear(graph *g, tensor *x, tensor *weight);

typedef struct linear_layer {
    tensor *x, *weight, *bias;
} linear_layer;

// What op_linear was given, if it made y; otherwise zero.
linear_layer as_linear_layer(const tensor *y);

// Channels of x, computed by a narrower linear layer if a linear layer made x; otherwise a slice.
tensor *op_slice_linear(graph *g, tensor *x, uint32_t first, uint32_t count);
