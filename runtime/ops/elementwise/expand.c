// Broadcasting made explicit, for the cases that an epilogue cannot do itself.
#include "ops/ops.h"

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[0] = op_sum_to(g, dy[0], NULL, n->inputs[0]->shape);
}

static bool find_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    const tfvk_shape from = shape_widened(n->inputs[0]->shape), *to = n->attributes;
    *out = (input_element){0};
    for (uint32_t dim = TFVK_MAX_RANK, stride = 1; dim-- > 0; index /= to->dims[dim]) {
        out->index += index % to->dims[dim] % from.dims[dim] * stride;
        stride *= from.dims[dim];
    }
    return term == 0;
}

const operation expand_operation = {
    .find_term = find_term, .name = "expand", .backward = backward, .lower = lower_expand};

tensor *op_expand(graph *g, tensor *x, tfvk_shape shape)
{
    const tfvk_shape wide = shape_widened(shape);
    return GRAPH_ADD(g, .op = &expand_operation, .inputs = {x}, .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &wide, sizeof wide), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_broadcast(graph *g, tensor *x, tfvk_shape shape)
{
    if (graph_failed(g) || shape_equal(x->shape, shape))
        return x;
    tfvk_shape both;
    if (graph_tensor(g, shape) &&
        (!shape_broadcast(x->shape, shape, &both) || !shape_equal(both, shape)))
        graph_fail(g, "%s does not broadcast to %s", shape_text(x->shape).text,
                   shape_text(shape).text);
    return graph_failed(g) ? NULL : op_expand(g, x, shape);
}

tensor *op_filled_row(graph *g, uint32_t cols, double value)
{
    float *content = graph_alloc(g, cols, sizeof *content);
    for (uint32_t i = 0; content && i < cols; i++)
        content[i] = (float)value;
    return graph_constant(g, TFVK_SHAPE(cols), content);
}

tensor *op_zeros(graph *g, tfvk_shape shape)
{
    return op_expand(g, op_number(g, 0), shape);
}
