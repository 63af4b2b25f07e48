// Sums along dimensions.
#pragma once

#include "compiler/codegen/sample_rules.h"

// Terms seen as [outer, count, stride, cols], summed along `count`, for `inner` of each stride.
typedef struct row_sum {
    uint32_t outer, count, inner, stride;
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

// Sums x, or x * y, down to a shape that broadcasts to theirs. With a y, these have no backward.
tensor *op_sum_to(graph *g, tensor *x, tensor *y, tfvk_shape shape);
tensor *op_sum_along(graph *g, tensor *x, uint32_t dimension); // Which becomes 1.
tensor *op_sum_channels(graph *g, tensor *x);                  // [..., 1]

// The same for a shape of one row, whose columns may be heads. With its stats, y is normed first.
tensor *op_total(graph *g, tensor *x, tensor *y, tensor *y_stats, tfvk_shape shape);

// a + b. If both are sums along a row, the rows are added first, which saves a launch.
tensor *op_add_sums(graph *g, tensor *a, tensor *b);
