// Facts about tokens, and the operations that mix a sequence's tokens channel by channel.
#pragma once

#include "compiler/codegen/launch.h"

enum { TOKEN_RUN = 32 }; // The tokens that one thread takes in turn.

// shaders/tokens/token_facts.comp has the same list. The last two are the same for all tokens.
typedef enum token_fact {
    TOKEN_ID,
    TOKEN_POSITION,
    TOKEN_IS_REAL,
    TOKEN_TARGET,
    TOKEN_ENDS_DOCUMENT,
    STEP_NUMBER,
    STEP_LOSS_WEIGHT
} token_fact;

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

// On [batch, length, channels]. In decoding, the x of a shift or a convolution is a KV cache, and
// `length` counts the new tokens.

tensor *op_token_facts(graph *g, token_fact fact, tensor *ids, uint32_t batch, uint32_t length);
tensor *op_shift(graph *g, tensor *x, uint32_t length, int32_t by);
tensor *op_convolve(graph *g, tensor *x, uint32_t length, tensor *filter);

tensor *op_running_mean(graph *g, tensor *x); // Over the tokens that each sees, by the step's mask.

// h[t] = a[t] h[t - 1] + b[t]. With no `a`, it is a running sum. `state` is NULL, or a KV cache of
// h.
tensor *op_scan(graph *g, tensor *a, tensor *b, tensor *state);
