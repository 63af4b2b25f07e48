// LayerNorm and RMSNorm.
#include "base/numbers.h"
#include "ops/launch.h"
#include "ops/ops.h"

typedef struct norm_attributes {
    bool centred;
    float eps;
} norm_attributes;

enum { X, WEIGHT, BIAS };
enum { STATS }; // The result is the epilogue's.

static void lower_backward(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const view x = n->inputs[X]->place;
    launch what = {
        .shader.name = "norm_backward",
        .constants = {FLAG(CENTRED, norm->centred)},
        .operands = {READ_ROWS("x", x), READ_WHOLE("weight", n->inputs[WEIGHT]->place),
                     READ_ROWS("stats", n->inputs[2]->place), READ_ROWS("dy", n->inputs[3]->place)},
    };
    const bound_epilogue end = epilogue_of(n);
    launch_add_epilogue(l, &what, &end);
    emit_per_row(l, &what, x);
}

static const operation norm_backward_operation = {"norm", .lower = lower_backward,
                                                  .either_inputs = 1 << 3};

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    tensor *x = n->inputs[X];
    tensor *stats = n->outputs[STATS];
    if (n->inputs[BIAS])
        dx[BIAS] = op_sum_to(g, dy, NULL, n->inputs[BIAS]->shape);
    dx[WEIGHT] = op_sum_normed(g, dy, x, stats);
    dx[X] = GRAPH_ADD(g, &norm_backward_operation, {x, n->inputs[WEIGHT], stats, dy},
                      {graph_tensor(g, x->shape)}, .attributes = n->attributes,
                      .epilogue = PLAIN_EPILOGUE);
}

static void lower(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const bool has_bias = n->input_count - n->epilogue.input_count > BIAS;
    const view x = n->inputs[X]->place;
    launch what = {
        .shader.name = "norm",
        .constants = {FLAG(CENTRED, norm->centred), MACRO(HAS_BIAS, has_bias)},
        .operands = {READ_ROWS("x", x), READ_WHOLE("weight", n->inputs[WEIGHT]->place),
                     WRITE_ROWS("stats", n->outputs[STATS]->place)},
        .push.arguments = {float_bits(norm->eps)},
    };
    if (has_bias)
        launch_add_operand(&what, READ_WHOLE("bias", n->inputs[BIAS]->place));
    const bound_epilogue end = epilogue_of(n);
    launch_add_epilogue(l, &what, &end);
    emit_per_row(l, &what, x);
}

static const operation norm_operation = {"norm", .backward = backward, .lower = lower,
                                         .cheap = true};

tensor *op_norm(graph *g, tensor *x, tensor *weight, tensor *bias, bool centred, double eps)
{
    if (graph_failed(g))
        return NULL;
    tensor *y = graph_tensor(g, x->shape);
    tensor *stats = graph_tensor(g, shape_with_cols(x->shape, 2));
    return GRAPH_ADD(g, &norm_operation, {x, weight, bias}, {stats, y},
                     .attributes = ATTRIBUTES(g, norm_attributes, centred, (float)eps),
                     .epilogue = PLAIN_EPILOGUE);
}
