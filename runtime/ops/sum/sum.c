// Sums along dimensions, which are also the gradients of whatever was broadcast.
#include "ops/ops.h"

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[0] = op_expand(g, dy[0], n->inputs[0]->shape);
}

// A small total has other stages than a large one. The other kernels over rows check its teams.
static const sample_rules total_sample = {.is_unchecked = true};

static bool row_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    const row_sum *sum = n->attributes;
    const uint32_t cols = n->inputs[0]->place.cols, row = index / cols;
    *out = (input_element){
        .index = ((row / sum->inner * sum->count + term) * sum->stride + row % sum->inner) * cols +
                 index % cols};
    return term < sum->count;
}

static bool column_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    *out = (input_element){.index = index * n->inputs[0]->place.cols + term};
    return term < n->inputs[0]->place.cols;
}

static const operation sum_rows_operation = {.find_term = row_term,
                                             .sums = true,
                                             .name = "sum",
                                             .backward = backward,
                                             .lower = lower_sum_rows,
                                             .either_inputs = 1};
static const operation sum_products_operation = {.find_term = row_term,
                                                 .sums = true,
                                                 .name = "sum",
                                                 .lower = lower_sum_rows,
                                                 .either_inputs = 3};
static const operation total_operation = {.name = "sum",
                                          .backward = backward,
                                          .lower = lower_total,
                                          .sample = &total_sample,
                                          .either_inputs = 3};
// Its y is centred first, which would magnify any rounding.
static const operation normed_total_operation = {
    .name = "sum", .lower = lower_total, .sample = &total_sample, .either_inputs = 1};
static const operation sum_columns_operation = {.find_term = column_term,
                                                .sums = true,
                                                .name = "sum",
                                                .backward = backward,
                                                .lower = lower_sum_columns};

tensor *op_total(graph *g, tensor *x, tensor *y, tensor *y_stats, tfvk_shape shape)
{
    if (graph_failed(g))
        return NULL;
    return GRAPH_ADD(g, .op = y_stats ? &normed_total_operation : &total_operation,
                     .inputs = {x, y, y_stats}, .outputs = {graph_tensor(g, shape)},
                     .attributes = ATTRIBUTES(g, total_form, .cols = x->place.cols),
                     .epilogue = PLAIN_EPILOGUE);
}

static tensor *sum_rows(graph *g, tensor *x, tensor *y, row_sum sum, tfvk_shape shape)
{
    return GRAPH_ADD(g, .op = y ? &sum_products_operation : &sum_rows_operation, .inputs = {x, y},
                     .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &sum, sizeof sum), .epilogue = PLAIN_EPILOGUE);
}

static tensor *sum_columns(graph *g, tensor *x, tfvk_shape shape)
{
    return GRAPH_ADD(g, .op = &sum_columns_operation, .inputs = {x},
                     .outputs = {graph_tensor(g, shape)}, .epilogue = PLAIN_EPILOGUE);
}

// The single row whose columns t is the sum of, or NULL.
static tensor *summed_row(const tensor *t)
{
    const node *n = t ? t->producer : NULL;
    return n && n->op == &sum_columns_operation && t->place.rows == 1 ? n->inputs[0] : NULL;
}

tensor *op_add_sums(graph *g, tensor *a, tensor *b)
{
    tensor *first = summed_row(a), *second = summed_row(b);
    if (first && second && shape_equal(first->shape, second->shape))
        return sum_columns(g, op_add(g, first, second), a->shape);
    return op_add(g, a, b);
}

// Sums the first run of leading dimensions that `have` has and `wanted` has not, and updates
// `have`.
static row_sum take_first_run(tfvk_shape *have, tfvk_shape wanted)
{
    row_sum sum = {.outer = 1, .count = 1, .inner = 1, .stride = 1};
    for (uint32_t i = 0; i + 1 < TFVK_MAX_RANK; i++) {
        if (sum.inner == 1 && wanted.dims[i] == 1) {
            sum.count *= have->dims[i];
            have->dims[i] = 1;
        } else if (sum.count == 1) {
            sum.outer *= have->dims[i];
        } else {
            sum.stride = sum.inner *= have->dims[i];
        }
    }
    return sum;
}

tensor *op_sum_to(graph *g, tensor *x, tensor *y, tfvk_shape shape)
{
    if (graph_failed(g))
        return NULL;
    tfvk_shape both;
    if (!shape_broadcast(x->shape, shape, &both) ||
        shape_elements(both) != shape_elements(x->shape))
        return graph_fail(g, "a gradient of %s does not fit an input of %s",
                          shape_text(x->shape).text, shape_text(shape).text);
    // The product is taken on the way only by a sum over rows, of factors of one size.
    if (y && (shape_rows(shape) == x->place.rows ||
              shape_elements(y->shape) != shape_elements(x->shape))) {
        x = op_mul(g, x, y);
        y = NULL;
    }

    const bool is_in_token =
        shape.rank == TFVK_MAX_RANK && x && x->place.rows == shape_widened(both).dims[2];
    if (x && x->place.rows > 1 && shape_rows(shape) == 1 && !is_in_token)
        return op_total(g, x, y, NULL, shape);

    // The last node takes the wanted shape itself, so that it can write straight to its target.
    tfvk_shape have = shape_widened(both);
    for (; x && shape_rows(have) != shape_rows(shape); y = NULL) {
        const row_sum sum = take_first_run(&have, shape_widened(shape));
        x = sum_rows(g, x, y, sum, shape_elements(have) == shape_elements(shape) ? shape : have);
    }
    if (shape_cols(have) != shape_cols(shape))
        x = sum_columns(g, x, shape);
    return op_reshape(g, x, shape);
}

tensor *op_sum_along(graph *g, tensor *x, uint32_t dimension)
{
    if (graph_failed(g))
        return NULL;
    tfvk_shape shape = x->shape;
    shape.dims[dimension] = 1;
    return op_sum_to(g, x, NULL, shape);
}

tensor *op_sum_channels(graph *g, tensor *x)
{
    return graph_failed(g) ? NULL : op_sum_to(g, x, NULL, shape_with_cols(x->shape, 1));
}
