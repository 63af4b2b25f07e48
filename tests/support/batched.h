// Holds batched products against the float64 reference, with their gradients.
#pragma once

#include "support/op_check.h"

// Each gives how many launches it took.
size_t check_head_linear(fixture *fx, uint32_t tokens, uint32_t heads, uint32_t out, uint32_t in);

// (A^T B) * scales + C, for stacks A [count, depth, rows] and B [count, depth, cols].
size_t check_stacked(fixture *fx, uint32_t count, uint32_t rows, uint32_t cols, uint32_t depth);
