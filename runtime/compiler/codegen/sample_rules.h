// How an operation's node becomes a small sample, on which a new kernel is held against the core
// kernel. Without rules, a sample has a few rows of normal random numbers.
#pragma once

#include "base/random.h"
#include "compiler/codegen/launch.h"
#include "compiler/graph/step.h"

// Each is optional. The node and its tensors are the sample's own copies.
typedef struct sample_rules {
    void (*shrink)(graph *g, const target *t, node *n);
    // Gives constant values to inputs that cannot be random.
    void (*fix_inputs)(graph *g, node *n);
    // Changes a row of an input, which has been drawn with a deviation of 1.
    void (*adjust_row)(const node *n, uint32_t input, rng *stream, float *row);
    // Changes the step, and gives the length of its sequences.
    uint32_t (*adjust_step)(const node *n, step_header *step);
    // Takes out of an output's values what may differ between correct kernels.
    void (*normalize)(uint32_t output, float *values, size_t count);
    bool is_unchecked;
} sample_rules;

// A size of a few tiles, and at least `least`.
uint32_t small_size(const target *t, uint32_t size, uint32_t least);

// A node's inputs, and then its outputs.
static inline tensor *node_tensor(const node *n, uint32_t index)
{
    return index < n->input_count ? n->inputs[index] : n->outputs[index - n->input_count];
}

static inline void scale_row(float *row, uint32_t cols, double factor)
{
    for (uint32_t col = 0; col < cols; col++)
        row[col] *= (float)factor;
}
