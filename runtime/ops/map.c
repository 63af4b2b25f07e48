// Elementwise operations. Each starts as an epilogue of one step, which fusion may move.
#include "base/numbers.h"
#include "lower/nodes.h"
#include "ops/ops.h"

// An epilogue broadcasts only a scalar or a single row.
static tensor *broadcastable(graph *g, tensor *x, tfvk_shape shape)
{
    const bool one_row = shape_rows(x->shape) == 1 && shape_cols(x->shape) == shape_cols(shape);
    const bool whole = shape_elements(x->shape) == shape_elements(shape);
    return whole || one_row || shape_elements(x->shape) == 1 ? x : op_expand(g, x, shape);
}

// `b` is NULL for an operation of one operand.
static tensor *map(graph *g, elementwise op, tensor *a, tensor *b, uint32_t immediate)
{
    if (graph_failed(g))
        return NULL;
    tfvk_shape shape = a->shape;
    if (b && !shape_broadcast(a->shape, b->shape, &shape))
        return graph_fail(g, "cannot %s %s and %s: the shapes do not broadcast",
                          op == ELEMENTWISE_ADD ? "add" : "multiply", shape_text(a->shape).text,
                          shape_text(b->shape).text);
    a = broadcastable(g, a, shape);
    b = b ? broadcastable(g, b, shape) : NULL;
    const epilogue alone = {
        .input_count = b ? 2 : 1,
        .step_count = 1,
        .output_count = 1,
        .steps = {{op, VALUE_INPUT, b ? VALUE_INPUT + 1 : VALUE_INPUT, immediate}},
        .outputs = {VALUE_STEP},
    };
    return GRAPH_ADD(g, .op = &map_operation, .inputs = {a, b}, .outputs = {graph_tensor(g, shape)},
                     .epilogue = alone);
}

tensor *op_add(graph *g, tensor *a, tensor *b)
{
    return map(g, ELEMENTWISE_ADD, a, b, 0);
}

tensor *op_mul(graph *g, tensor *a, tensor *b)
{
    return map(g, ELEMENTWISE_MUL, a, b, 0);
}

tensor *op_scale(graph *g, tensor *x, double factor)
{
    return map(g, ELEMENTWISE_SCALE, x, NULL, float_bits((float)factor));
}

tensor *op_dropout(graph *g, tensor *x)
{
    return map(g, ELEMENTWISE_DROPOUT, x, NULL, ++g->dropouts);
}

tensor *op_activate(graph *g, tensor *x, uint32_t activation)
{
    static const elementwise ops[] = {
        [TFVK_RELU] = ELEMENTWISE_RELU,           [TFVK_GELU] = ELEMENTWISE_GELU,
        [TFVK_GELU_TANH] = ELEMENTWISE_GELU_TANH, [TFVK_SWIGLU] = ELEMENTWISE_SILU,
        [TFVK_GEGLU] = ELEMENTWISE_GELU,
    };
    if (graph_failed(g))
        return NULL;
    if (activation >= COUNT_OF(ops))
        return graph_fail(g, "there is no activation %u", activation);
    if (tfvk_activation_inputs(activation, 1) == 1)
        return map(g, ops[activation], x, NULL, 0);

    if (shape_cols(x->shape) % 2)
        return graph_fail(g, "a gated activation needs an even number of channels, not %s",
                          shape_text(x->shape).text);
    // As two products, both halves are aligned at any width, and the gating fuses into the second.
    const uint32_t half = shape_cols(x->shape) / 2;
    tensor *gate = op_slice_linear(g, x, 0, half);
    tensor *value = op_slice_linear(g, x, half, half);
    return op_mul(g, map(g, ops[activation], gate, NULL, 0), value);
}

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    const epilogue_step step = n->epilogue.steps[0];
    switch (step.op) {
    case ELEMENTWISE_ADD:
    case ELEMENTWISE_MUL:
        for (size_t i = 0; i < 2; i++)
            dx[i] = op_sum_to(g, dy, step.op == ELEMENTWISE_MUL ? n->inputs[1 - i] : NULL,
                              n->inputs[i]->shape);
        break;
    case ELEMENTWISE_SCALE:
    case ELEMENTWISE_DROPOUT:
        dx[0] = map(g, step.op, dy, NULL, step.immediate);
        break;
    default:
        dx[0] = map(g, step.op + ELEMENTWISE_TO_BACK, n->inputs[0], dy, 0);
    }
}

const operation map_operation = {.name = "map", .backward = backward, .lower = lower_map};
