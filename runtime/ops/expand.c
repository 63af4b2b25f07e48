// Broadcasting made explicit, for the cases that an epilogue cannot do itself.
#include "ops/launch.h"
#include "ops/ops.h"

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    dx[0] = op_sum_to(g, dy, NULL, n->inputs[0]->shape);
}

static void lower(lowering *l, const node *n)
{
    const tfvk_shape source = shape_widened(n->inputs[0]->shape);
    const uint32_t *from = source.dims;
    const tfvk_shape *to = n->attributes;
    launch what = {
        .shader.name = "expand",
        .operands = {READ_WHOLE("source", n->inputs[0]->place)},
        .push.arguments = {to->dims[0], to->dims[1], to->dims[2],
                           from[0] > 1 ? from[1] * from[2] : 0, from[1] > 1 ? from[2] : 0,
                           from[2] > 1, from[3] == 1},
    };
    const bound_epilogue end = epilogue_of(n);
    emit_with_epilogue(l, &what, &end);
}

static const operation expand_operation = {"expand", .backward = backward, .lower = lower};

tensor *op_expand(graph *g, tensor *x, tfvk_shape shape)
{
    const tfvk_shape wide = shape_widened(shape);
    return GRAPH_ADD(g, &expand_operation, {x}, {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &wide, sizeof wide), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_zeros(graph *g, tfvk_shape shape)
{
    static const float zero = 0;
    return op_expand(g, graph_constant(g, TFVK_SHAPE(1), &zero), shape);
}
