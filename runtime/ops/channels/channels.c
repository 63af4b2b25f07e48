// The softmax, and choosing among a row's channels. An index is a float, like any other element.
#include "ops/ops.h"

enum { MAX_TOP_K = 1024, MAX_EXACT_INDEX = 1 << 24 };

static void softmax_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    tensor *y = n->outputs[0];
    tensor *mean = op_sum_channels(g, op_mul(g, dy[0], y));
    dx[0] = op_mul(g, op_map(g, "sub", dy[0], mean, NULL), y);
}

static const operation softmax_operation = {
    .name = "softmax", .backward = softmax_backward, .lower = lower_softmax};

tensor *op_softmax(graph *g, tensor *x)
{
    if (graph_failed(g))
        return NULL;
    return GRAPH_ADD(g, .op = &softmax_operation, .inputs = {x},
                     .outputs = {graph_tensor(g, x->shape)}, .epilogue = PLAIN_EPILOGUE);
}

static const operation top_k_operation = {.name = "top-k", .lower = lower_top_k, .constant = true};

tensor *op_top_k(graph *g, tensor *x, uint32_t k)
{
    if (graph_failed(g))
        return NULL;
    if (k == 0 || k > x->place.cols || k > MAX_TOP_K || x->place.cols > MAX_EXACT_INDEX)
        return graph_fail(g, "cannot take the top %u channels of %s; k is from 1 to %d", k,
                          shape_text(x->shape).text, MAX_TOP_K);
    return GRAPH_ADD(g, .op = &top_k_operation, .inputs = {x},
                     .outputs = {graph_tensor(g, shape_with_cols(x->shape, k))});
}

static void gather_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[0] = op_scatter(g, dy[0], n->inputs[1], n->inputs[0]->place.cols);
}

static void scatter_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[0] = op_gather(g, dy[0], n->inputs[1]);
}

static const operation gather_operation = {
    .name = "gather", .backward = gather_backward, .lower = lower_gather};
static const operation scatter_operation = {
    .name = "scatter", .backward = scatter_backward, .lower = lower_scatter};

tensor *op_gather(graph *g, tensor *x, tensor *indices)
{
    if (graph_failed(g))
        return NULL;
    if (!shape_equal(shape_with_cols(x->shape, indices->place.cols), indices->shape))
        return graph_fail(g, "indices of %s do not have the rows of %s",
                          shape_text(indices->shape).text, shape_text(x->shape).text);
    return GRAPH_ADD(g, .op = &gather_operation, .inputs = {x, indices},
                     .outputs = {graph_tensor(g, indices->shape)}, .epilogue = PLAIN_EPILOGUE);
}

tensor *op_scatter(graph *g, tensor *values, tensor *indices, uint32_t channels)
{
    if (!graph_failed(g) && indices->place.cols > MAX_TOP_K)
        graph_fail(g, "a row may have %d indices, not %u", MAX_TOP_K, indices->place.cols);
    values = graph_failed(g) ? NULL : op_broadcast(g, values, indices->shape);
    if (graph_failed(g))
        return NULL;
    return GRAPH_ADD(g, .op = &scatter_operation, .inputs = {values, indices},
                     .outputs = {graph_tensor(g, shape_with_cols(indices->shape, channels))},
                     .epilogue = PLAIN_EPILOGUE);
}
