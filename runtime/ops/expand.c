// Broadcasting made explicit, for the cases that an epilogue cannot do itself.
#include "lower/nodes.h"
#include "ops/ops.h"

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    dx[0] = op_sum_to(g, dy, NULL, n->inputs[0]->shape);
}

static const operation expand_operation = {
    .name = "expand", .backward = backward, .lower = lower_expand};

tensor *op_expand(graph *g, tensor *x, tfvk_shape shape)
{
    const tfvk_shape wide = shape_widened(shape);
    return GRAPH_ADD(g, .op = &expand_operation, .inputs = {x}, .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &wide, sizeof wide), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_zeros(graph *g, tfvk_shape shape)
{
    static const float zero = 0;
    return op_expand(g, graph_constant(g, TFVK_SHAPE(1), &zero), shape);
}
