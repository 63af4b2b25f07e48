// Sums along dimensions, which are also the gradients of whatever was broadcast.
#include "lower/nodes.h"
#include "ops/ops.h"

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    dx[0] = op_expand(g, dy, n->inputs[0]->shape);
}

static const operation sum_rows_operation = {
    .name = "sum", .backward = backward, .lower = lower_sum_rows, .either_inputs = 1};
static const operation sum_products_operation = {
    .name = "sum", .lower = lower_sum_rows, .either_inputs = 3};
// Its y is centred first, which would magnify any rounding.
static const operation sum_normed_operation = {
    .name = "sum", .lower = lower_sum_rows, .either_inputs = 1};
static const operation sum_columns_operation = {
    .name = "sum", .backward = backward, .lower = lower_sum_columns};

static tensor *sum_rows(graph *g, tensor *x, tensor *y, tensor *stats, row_sum sum,
                        tfvk_shape shape)
{
    return GRAPH_ADD(g,
                     .op = stats ? &sum_normed_operation
                           : y   ? &sum_products_operation
                                 : &sum_rows_operation,
                     .inputs = {x, y, stats}, .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &sum, sizeof sum), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_sum_normed(graph *g, tensor *x, tensor *y, tensor *y_stats)
{
    if (graph_failed(g))
        return NULL;
    return sum_rows(g, x, y, y_stats,
                    (row_sum){.outer = 1, .count = x->place.rows, .inner = 1, .pitch = 1},
                    TFVK_SHAPE(x->place.cols));
}

// Sums the first run of leading dimensions that `have` has and `wanted` has not, and updates
// `have`.
static row_sum take_first_run(tfvk_shape *have, tfvk_shape wanted)
{
    row_sum sum = {.outer = 1, .count = 1, .inner = 1, .pitch = 1};
    for (uint32_t i = 0; i + 1 < TFVK_MAX_RANK; i++) {
        if (sum.inner == 1 && wanted.dims[i] == 1) {
            sum.count *= have->dims[i];
            have->dims[i] = 1;
        } else if (sum.count == 1) {
            sum.outer *= have->dims[i];
        } else {
            sum.pitch = sum.inner *= have->dims[i];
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

    // The last node takes the wanted shape itself, so that it can write straight to its target.
    tfvk_shape have = shape_widened(both);
    for (; x && shape_rows(have) != shape_rows(shape); y = NULL) {
        const row_sum sum = take_first_run(&have, shape_widened(shape));
        x = sum_rows(g, x, y, NULL, sum,
                     shape_elements(have) == shape_elements(shape) ? shape : have);
    }
    if (shape_cols(have) != shape_cols(shape))
        x = GRAPH_ADD(g, .op = &sum_columns_operation, .inputs = {x},
                      .outputs = {graph_tensor(g, shape)}, .epilogue = PLAIN_EPILOGUE);
    return op_reshape(g, x, shape);
}

tensor *op_sum_channels(graph *g, tensor *x)
{
    return graph_failed(g) ? NULL : op_sum_to(g, x, NULL, shape_with_cols(x->shape, 1));
}
