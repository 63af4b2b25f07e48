// Products and attention against their references, on whatever the target chooses.
#pragma once

#include "support/op_check.h"

typedef struct product_spec {
    uint32_t rows, cols, depth;
    bool a_transposed, b_transposed;
} product_spec;

// These two return how many launches it took.
size_t check_form(fixture *fx, product_spec p);

// A linear layer's three forms: its result, its input's gradient and its weight's.
size_t check_forms(fixture *fx, uint32_t rows, uint32_t cols, uint32_t depth);

typedef struct attention_spec {
    uint32_t batch, length, heads, kv_heads, d_head;
    step_spec step;
    double scale;
    bool forward_only;
    uint32_t d_value;
    score_rule rule;      // ALiBi needs 3 heads.
    uint32_t distances;   // Of a bias.
    bool sinks, key_bias; // Only one of the two.
    bool segments;
} attention_spec;

void check_attention(fixture *fx, attention_spec a);
void check_attention_options(fixture *fx); // Each of them, in a few cases.

typedef struct experts_spec {
    uint32_t tokens, choices, experts, in, out;
} experts_spec;

// Routing, a product with a bias, and gates. One expert is never chosen, and one nearly always.
void check_experts(fixture *fx, experts_spec e);
