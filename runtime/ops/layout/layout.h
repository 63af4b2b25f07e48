// Reshapes, slices, joins and appends.
#pragma once

#include "compiler/codegen/launch.h"
#include "compiler/graph/cut.h"

void lower_reshape(lowering *l, const node *n);
void lower_slice(lowering *l, const node *n); // Its attribute is a cut.
void lower_concat(lowering *l, const node *n);

// A KV cache that wraps keeps its first `pinned` tokens, and as many of the latest as fit.
typedef struct ring {
    bool wraps;
    uint32_t pinned;
} ring;

// These cost nothing where the elements can stay in place.

tensor *op_reshape(graph *g, tensor *x, tfvk_shape shape);
tensor *op_copy_to(graph *g, tensor *x, tensor *y); // Which has no producer yet. Returns y.
extern const operation detach_operation;
tensor *op_detach(graph *g, tensor *x); // No gradient passes through it.
tensor *op_make_dense(graph *g, tensor *x);
tensor *op_store(graph *g, tensor *x, gpu_span storage);

// Along the rows, the result is a matrix.
tensor *op_slice(graph *g, tensor *x, axis along, uint32_t first, uint32_t count);
tensor *op_concat(graph *g, tensor *const *parts, size_t count, axis along);

// The sum of a tensor's gradients. Those from slices are joined instead, where they can be.
tensor *op_sum_gradients(graph *g, tensor *const *terms, size_t count);

// Writes x [batch, length, channels] into `all` [batch, capacity, channels], which has storage, at
// the step's position. Returns `all`.
tensor *op_append(graph *g, tensor *x, tensor *all, ring turns);

// Whether the tensor is still free to move into another's memory.
bool can_be_placed(const tensor *t);

// For operations whose first output is their first input.
void reshape_place_output(const node *n);

// Kernels want every head to start on a quad. Where its width is not whole quads, the first gives
// it a row of its own. The second sees such a tensor with one row to a token again.
tfvk_shape with_head_rows(tfvk_shape flat, uint32_t width);
view by_token(const tensor *t);

// Both as one slice, if b's channels follow a's in the tensor that they were cut from; or NULL.
tensor *op_join_slices(graph *g, const tensor *a, const tensor *b);
