// The operations. Each builder checks its shapes, appends nodes, and returns the result, or NULL
// once the graph has failed.
#pragma once

#include "graph/cut.h"
#include "lower/nodes.h"

// ---- Elementwise (map.c) -----------------------------------------------------------------------

extern const operation map_operation;

// By its name in graph/elementwise.c. The operands broadcast, and those that it lacks are NULL.
tensor *op_map(graph *g, const char *name, tensor *a, tensor *b, tensor *c);
tensor *op_number(graph *g, double value); // [1]
tensor *op_add(graph *g, tensor *a, tensor *b);
tensor *op_mul(graph *g, tensor *a, tensor *b);
tensor *op_scale(graph *g, tensor *x, double factor);
tensor *op_head_scale(graph *g, tensor *x, tensor *gains); // One row, with a gain for each head.
tensor *op_dropout(graph *g, tensor *x);                   // At the step's rate.
tensor *op_activate(graph *g, tensor *x, uint32_t activation);

typedef struct scaled_tensor {
    tensor *x, *gains;
} scaled_tensor;

// The two factors of y, if it is a tensor times one row of gains; otherwise y and NULL.
scaled_tensor as_scaled(tensor *y);

// ---- Broadcasting and its adjoint (expand.c, sum.c) --------------------------------------------

tensor *op_expand(graph *g, tensor *x, tfvk_shape shape);
tensor *op_broadcast(graph *g, tensor *x, tfvk_shape shape); // Checks that, and may give x.
tensor *op_zeros(graph *g, tfvk_shape shape);

// Sums x, or x * y, down to a shape that broadcasts to theirs. With a y, these have no backward.
tensor *op_sum_to(graph *g, tensor *x, tensor *y, tfvk_shape shape);
tensor *op_sum_channels(graph *g, tensor *x); // [..., 1]

// The same for a shape of one row, whose columns may be heads. With its stats, y is normed first.
tensor *op_total(graph *g, tensor *x, tensor *y, tensor *y_stats, tfvk_shape shape);

// a + b. If both are sums along a row, the rows are added first, which saves a launch.
tensor *op_add_sums(graph *g, tensor *a, tensor *b);

// ---- Over channels (channels.c) ----------------------------------------------------------------

tensor *op_softmax(graph *g, tensor *x);
tensor *op_top_k(graph *g, tensor *x, uint32_t k); // The indices, of the largest first.
tensor *op_gather(graph *g, tensor *x, tensor *indices);
tensor *op_scatter(graph *g, tensor *values, tensor *indices, uint32_t channels);

// ---- Over tokens (tokens.c) --------------------------------------------------------------------
// On [batch, length, channels]. In decoding, the x of a shift or a convolution is a history, and
// `length` counts the new tokens.

tensor *op_token_facts(graph *g, token_fact fact, tensor *ids, uint32_t batch, uint32_t length);
tensor *op_shift(graph *g, tensor *x, uint32_t length, int32_t by);
tensor *op_convolve(graph *g, tensor *x, uint32_t length, tensor *filter);

tensor *op_running_mean(graph *g, tensor *x); // Over the tokens that each sees, by the step's mask.

// h[t] = a[t] h[t - 1] + b[t]. With no `a`, it is a running sum. `state` is NULL, or a history of
// h.
tensor *op_scan(graph *g, tensor *a, tensor *b, tensor *state);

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

// Each head of x by its own weight, of [heads, out, in].
tensor *op_head_linear(graph *g, tensor *x, tensor *weight);

typedef struct linear_layer {
    tensor *x, *weight, *bias;
} linear_layer;

// What op_linear was given, if it made y; otherwise zero.
linear_layer as_linear_layer(const tensor *y);

// Channels of x, computed by a narrower linear layer if a linear layer made x; otherwise a slice.
tensor *op_slice_linear(graph *g, tensor *x, uint32_t first, uint32_t count);

// ---- Routed experts (experts.c) ----------------------------------------------------------------

// Each token has a routed row for each of its choices, and these are sorted by expert.
typedef struct routes {
    uint32_t experts, choices;
    tensor *starts;  // [experts + 1]: where each expert's rows begin.
    tensor *places;  // [tokens * choices, 1]: the routed row of each choice,
    tensor *origins; // and the choice of each routed row.
} routes;

routes op_routes(graph *g, tensor *chosen, uint32_t experts); // Of [..., choices].

// The first takes a row for each token, or for each choice. The second sums each token's rows.
tensor *op_to_experts(graph *g, const routes *r, tensor *x);
tensor *op_from_experts(graph *g, const routes *r, tensor *x, tfvk_shape shape);

// The weight is [experts, out, in], and the bias [experts, out] or NULL.
tensor *op_expert_linear(graph *g, const routes *r, tensor *x, tensor *weight, tensor *bias);

tensor *op_lookup(graph *g, tensor *table, tensor *ids); // By ids [..., 1] that the graph computes.

// ---- Layers ------------------------------------------------------------------------------------

// LayerNorm, or RMSNorm when not `centred`. The bias may be NULL.
tensor *op_norm(graph *g, tensor *x, tensor *weight, tensor *bias, bool centred, double eps);

typedef struct attention_options {
    uint32_t d_head;
    double scale;
    bool dropout;
    bool other_length; // k and v need not be as long as q.
    bool unmasked;     // The step will not be causal. This only counts the work.
    bool keys_wrap;    // k and v are histories that wrap.
    score_rule rule;
    tensor *bias;  // [heads, distances], or NULL.
    tensor *sinks; // [heads], or NULL.
} attention_options;

// On [batch, length, heads * d_head], under the step's mask. k and v may have fewer heads, and
// those of v another width.
tensor *op_attention(graph *g, tensor *q, tensor *k, tensor *v, attention_options options);

// Writes x [batch, length, channels] into `all` [batch, capacity, channels], which has storage, at
// the step's position. Returns `all`.
tensor *op_append(graph *g, tensor *x, tensor *all, ring turns);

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

// `ids` has a word for each of `batch * length` tokens. `users` is from index_tokens.
tensor *op_embedding(graph *g, tensor *table, tensor *ids, tensor *users, uint32_t batch,
                     uint32_t length);

// Changes each chunk of the logits before their loss, and takes their gradient back through that.
typedef struct logit_rule {
    tensor *(*forward)(void *context, tensor *logits, uint32_t first_row);
    tensor *(*backward)(void *context, tensor *gradient);
    void *context;
} logit_rule;

typedef struct head_loss_options {
    tensor *targets;    // A word for each row.
    tensor *loss_scale; // [1]; multiplies the gradients.
    tensor *bias;       // [vocab], or NULL.
    bool gradients, logits;
    bool squared;         // The loss is the squared error of one logit, and the targets are floats.
    logit_rule rule;      // Optional.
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
