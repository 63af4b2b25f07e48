// Between runtime/ops/, which makes nodes, and the functions that turn each kind into launches: the
// order of a node's inputs and outputs, and its attributes.
#pragma once

#include "lower/launch.h"
#include "spirv/interface.h"

// ---- Elementwise (elementwise.c) ----------------------------------------------------------------

void lower_map(lowering *l, const node *n);
void lower_expand(lowering *l, const node *n); // Its attribute is the widened shape.

typedef struct rope_form {
    uint32_t turned; // Of each head's channels.
    float direction; // 1 or -1.
} rope_form;

void lower_rope(lowering *l, const node *n);

// ---- Over channels ------------------------------------------------------------------------------

void lower_softmax(lowering *l, const node *n);
void lower_top_k(lowering *l, const node *n);
void lower_gather(lowering *l, const node *n); // These two take values, then indices.
void lower_scatter(lowering *l, const node *n);

// ---- Over tokens --------------------------------------------------------------------------------

enum { TOKEN_RUN = 32 }; // The tokens that one thread takes in turn.

typedef enum token_fact { TOKEN_ID, TOKEN_POSITION, TOKEN_IS_REAL } token_fact;

// Tap j reads the token that is offset + j * stride before.
typedef struct convolution {
    uint32_t length;
    int32_t offset, stride;
} convolution;

typedef struct scan_form {
    bool gated, resumed, reversed;
} scan_form;

enum { SCAN_TERMS, SCAN_GATES }; // Then the state. Each is there only if the form has it.

// The mean of the tokens that each one sees. Its adjoint hands each token's value back to those.
typedef struct mean_form {
    bool adjoint;
} mean_form;

uint32_t running_mean_parts(const node *n, const gpu_info *device);
void lower_running_mean(lowering *l, const node *n);
void lower_token_facts(lowering *l, const node *n);
void lower_convolve(lowering *l, const node *n);
void lower_filter_gradient(lowering *l, const node *n);
void lower_scan(lowering *l, const node *n);

// ---- Layout (copy.c, append.c) ------------------------------------------------------------------

void lower_reshape(lowering *l, const node *n);
void lower_slice(lowering *l, const node *n); // Its attribute is a cut.
void lower_concat(lowering *l, const node *n);

// A history that wraps keeps its first `pinned` tokens, and as many of the latest as fit.
typedef struct ring {
    bool wraps;
    uint32_t pinned;
} ring;

void lower_append(lowering *l, const node *n);

// ---- Sums ---------------------------------------------------------------------------------------

// Terms seen as [outer, count, pitch, cols], summed along `count`, for `inner` of each pitch.
typedef struct row_sum {
    uint32_t outer, count, inner, pitch;
} row_sum;

// A total sums all rows of x, or of x * y, into one. Where its result is narrower, it also sums
// each head's columns. With stats, y is normed first.
typedef struct total_form {
    uint32_t first_col, cols; // Of x.
} total_form;

enum { TOTAL_X, TOTAL_Y, TOTAL_STATS };

void lower_total(lowering *l, const node *n);
void lower_sum_rows(lowering *l, const node *n);
void lower_sum_columns(lowering *l, const node *n);

// ---- Products -----------------------------------------------------------------------------------

typedef struct matmul_form {
    bool a_transposed, b_transposed;
} matmul_form;

void lower_matmul(lowering *l, const node *n);
bool sums_over_rows(const node *n); // It is a product, of the form that a weight's gradient has.

// ---- Routed experts (experts.c, matmul.c) -------------------------------------------------------

// A row of the result sums `terms` rows, and `copies` indices in a row stand for the same one.
typedef struct row_take {
    uint32_t terms, copies;
} row_take;

enum { EXPERT_STARTS = 2, EXPERT_BIAS }; // After the product's two operands.

void lower_route_counts(lowering *l, const node *n);
void lower_route_places(lowering *l, const node *n);
void lower_take_rows(lowering *l, const node *n);
void lower_expert_sums(lowering *l, const node *n);
void lower_expert_matmul(lowering *l, const node *n);

// ---- Attention ----------------------------------------------------------------------------------

// What changes the scores, or hides them. Zero is plain attention. tfvk_attention_desc explains
// them.
typedef struct score_rule {
    uint32_t window, sink_tokens;
    float cap;
    bool alibi;
    uint32_t bias_ahead;
} score_rule;

typedef struct attention {
    uint32_t batch, length, heads, kv_heads, d_head, d_value;
    uint32_t keys; // Their length, which differs in cross-attention and in decoding.
    float scale;
    uint32_t salt; // Dropout's; 0 for none.
    bool unmasked;
    bool keys_wrap; // They lie in a ring.
    score_rule rule;
    bool has_bias, has_sinks; // Those that it has, and needs, are each node's last inputs.
} attention;

bool is_attention_kernel(const node *n); // One of the three that have variants.
void lower_attention(lowering *l, const node *n);
void lower_attention_stats(lowering *l, const node *n);
void lower_attention_queries(lowering *l, const node *n);
void lower_attention_keys(lowering *l, const node *n);

// ---- Norms --------------------------------------------------------------------------------------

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

// ---- Embeddings ---------------------------------------------------------------------------------

enum { EMBEDDING_TABLE, EMBEDDING_IDS, EMBEDDING_USERS };

void lower_embedding(lowering *l, const node *n);
void lower_embedding_backward(lowering *l, const node *n);

// ---- The loss -----------------------------------------------------------------------------------

typedef struct loss_chunk {
    uint32_t first_row;
    bool with_gradient, squared;
} loss_chunk;

enum { LOSS_LOGITS, LOSS_TARGETS, LOSS_SCALE };
enum { LOSS_LOSSES, LOSS_GRADIENT_OR_HITS };

void lower_cross_entropy(lowering *l, const node *n);

// ---- AdamW --------------------------------------------------------------------------------------

// The update's inputs. Its outputs are the first three again, then the weights' narrow copy.
enum { ADAMW_WEIGHT, ADAMW_MEAN, ADAMW_SQUARE, ADAMW_GRADIENT, ADAMW_HYPER, ADAMW_STATE };
enum { ADAMW_NARROW_WEIGHT = ADAMW_GRADIENT };

void lower_adamw_prepare(lowering *l, const node *n);
void lower_adamw_update(lowering *l, const node *n);

// ---- A plugin's kernels (custom.c) --------------------------------------------------------------

typedef struct dispatch {
    shader shader;
    spirv_interface code;
    uint32_t shared_inputs, groups, batch;
    launch_push push;
} dispatch;

static inline bool has_batch(const dispatch *d, const node *n, uint32_t binding)
{
    return binding >= n->input_count || !(d->shared_inputs >> binding & 1);
}

void lower_dispatch(lowering *l, const node *n);
