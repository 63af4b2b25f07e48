// Operations on the small tensors that each token may have, such as a matrix that mixes streams.
#pragma once

#include "compiler/codegen/launch.h"

tensor *op_transpose(graph *g, tensor *x, uint32_t first, uint32_t second); // Swaps two dimensions.

// [..., m, k] times [..., k, n], with the same leading dimensions.
tensor *op_token_matmul(graph *g, tensor *a, tensor *b);

// ---- Programs (program.c) ----------------------------------------------------------------------

// A run of nodes as one kernel, with a thread for each token. passes/token_programs.c makes them.

enum { MAX_PROGRAM_QUADS = 16 }; // Of one tensor, for each token.

// Where a program reads or writes one of its nodes' tensors.
typedef struct program_slot {
    const tensor *value;
    uint32_t operand;    // Among the node's inputs, and then its outputs.
    bool is_packed;      // The operand has a row for each token, with many values side by side,
    uint32_t first_quad; // and this one starts here.
    bool is_shared;      // It is the same for all tokens.
} program_slot;

typedef struct token_program {
    node_list nodes;
    uint32_t tokens;
    LIST(program_slot) loads, stores;
} token_program;

extern const operation program_operation; // Its attributes are a token_program.

// Of a tensor [batch, length, ...].
static inline uint32_t token_count(const tensor *t)
{
    return t->shape.dims[0] * t->shape.dims[1];
}

static inline uint32_t quads_per_token(const tensor *t, uint32_t tokens)
{
    return t->place.rows / tokens * quads_of(t->place.cols);
}
