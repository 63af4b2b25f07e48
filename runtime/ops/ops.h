// The operations. Each builder checks its shapes, appends nodes, and returns the result, or NULL
// once the graph has failed.
#pragma once

#include "graph/cut.h"

// ---- Elementwise (map.c) -----------------------------------------------------------------------

extern const operation map_operation;

tensor *op_add(graph *g, tensor *a, tensor *b); // These two broadcast.
tensor *op_mul(graph *g, tensor *a, tensor *b);
tensor *op_scale(graph *g, tensor *x, double factor);
tensor *op_dropout(graph *g, tensor *x); // At the step's rate.
tensor *op_activate(graph *g, tensor *x, uint32_t activation);

// ---- Broadcasting and its adjoint (expand.c, sum.c) --------------------------------------------

tensor *op_expand(graph *g, tensor *x, tfvk_shape shape);
tensor *op_zeros(graph *g, tfvk_shape shape);

// Sums x, or x * y, down to a shape that broadcasts to theirs. These have no backward.
tensor *op_sum_to(graph *g, tensor *x, tensor *y, tfvk_shape shape);
tensor *op_sum_normed(graph *g, tensor *x, tensor *y, tensor *y_stats); // Over all rows.

// ---- Layout (reshape.c, slice.c) ---------------------------------------------------------------
// These cost nothing where the elements can stay in place.

tensor *op_reshape(graph *g, tensor *x, tfvk_shape shape);
tensor *op_copy_to(graph *g, tensor *x, tensor *y); // Which has no producer yet. Returns y.
tensor *op_make_dense(graph *g, tensor *x);
tensor *op_store(graph *g, tensor *x, gpu_span storage);

// Along the rows, the result is a matrix.
tensor *op_slice(graph *g, tensor *x, axis along, uint32_t first, uint32_t count);
tensor *op_concat(graph *g, tensor *const *parts, size_t count, axis along);

// The sum of a tensor's gradients. Those from slices are joined instead, where they can be.
tensor *op_sum_gradients(graph *g, tensor *const *terms, size_t count);

// ---- Products (matmul.c) -----------------------------------------------------------------------

// result[i, j] = sum over k of A[i, k] B[j, k], where a transposed operand is stored as [k, i].
// Leading dimensions count as rows; if `a` is not transposed, the result has them too.
tensor *op_matmul(graph *g, tensor *a, bool a_transposed, tensor *b, bool b_transposed);
tensor *op_linear(graph *g, tensor *x, tensor *weight, tensor *bias);

typedef struct linear_layer {
    tensor *x, *weight, *bias;
} linear_layer;

// What op_linear was given, if it made y; otherwise zero.
linear_layer as_linear_layer(const tensor *y);

// Channels of x, computed by a narrower linear layer if a linear layer made x; otherwise a slice.
tensor *op_slice_linear(graph *g, tensor *x, uint32_t first, uint32_t count);

// ---- Layers ------------------------------------------------------------------------------------

// LayerNorm, or RMSNorm when not `centred`. The bias may be NULL.
tensor *op_norm(graph *g, tensor *x, tensor *weight, tensor *bias, bool centred, double eps);

typedef struct attention_options {
    uint32_t d_head;
    double scale;
    bool dropout;
    bool other_length; // k and v need not be as long as q.
    bool unmasked;     // The step will not be causal. This only counts the work.
} attention_options;

// On [batch, length, heads * d_head], under the step's mask. k and v may have fewer heads.
tensor *op_attention(graph *g, tensor *q, tensor *k, tensor *v, attention_options options);

// Writes x [batch, length, channels] into `all` [batch, capacity, channels], which has storage, at
// the step's position. Returns `all`.
tensor *op_append(graph *g, tensor *x, tensor *all);

// `angles` is what rope_angles gave for the same length and d_head.
tensor *rope_angles(graph *g, uint32_t length, uint32_t d_head);
tensor *op_rope(graph *g, tensor *x, tensor *angles);
tensor *op_sinusoids(graph *g, uint32_t length, uint32_t channels);

// `ids` has a word for each of `batch * length` tokens. `users` is from index_tokens.
tensor *op_embedding(graph *g, tensor *table, tensor *ids, tensor *users, uint32_t batch,
                     uint32_t length);

typedef struct head_loss_options {
    tensor *targets;    // A word for each row.
    tensor *loss_scale; // [1]; multiplies the gradients.
    tensor *bias;       // [vocab], or NULL.
    bool gradients, logits;
    uint64_t chunk_bytes; // The most that the logits of one chunk of rows may take.
} head_loss_options;

typedef struct head_loss {
    tensor *loss; // [1], summed over the targets.
    tensor *logits, *dx, *dweight, *dbias;
    tensor *token_losses; // [rows, 1]
    tensor *token_hits;   // The same, without gradients: 1 where no logit is above the target's.
} head_loss;

// The cross-entropy of x weight^T, a chunk of rows at a time. Since the loss is where the backward
// pass starts, each chunk's gradients are taken at once, and its logits need not be kept.
head_loss op_head_loss(graph *g, tensor *x, tensor *weight, head_loss_options options);
