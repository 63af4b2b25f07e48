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
} attention_spec;

void check_attention(fixture *fx, attention_spec a);
