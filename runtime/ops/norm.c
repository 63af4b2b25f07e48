// LayerNorm and RMSNorm.
#include "base/numbers.h"
#include "ops/launch.h"
#include "ops/ops.h"
#include "shaders.h"

typedef struct norm_attributes {
    bool centred;
    float eps;
} norm_attributes;

enum { X, WEIGHT, BIAS };
enum { Y, STATS };

static void lower_backward(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const view x = n->inputs[X]->place;
    launch what = {
        .shader = &shader_norm_backward,
        .constants = {[1] = norm->centred},
        .operands = {READ_ROWS(x), READ_WHOLE(n->inputs[WEIGHT]->place),
                     READ_ROWS(n->inputs[2]->place), READ_ROWS(n->inputs[3]->place)},
    };
    const ending end = ending_of(n);
    launch_finish_with(l, &what, &end);
    emit_per_row(l, &what, x);
}

static const operation norm_backward_operation = {"norm", .lower = lower_backward};

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    tensor *x = n->inputs[X];
    tensor *stats = n->outputs[STATS];
    if (n->inputs[BIAS])
        dx[BIAS] = op_sum_to(g, dy, NULL, n->inputs[BIAS]->shape);
    dx[WEIGHT] = op_sum_normed(g, dy, x, stats);
    dx[X] =
        GRAPH_ADD(g, &norm_backward_operation, {x, n->inputs[WEIGHT], stats, dy},
                  {graph_tensor(g, x->shape)}, .attributes = n->attributes, .end = PLAIN_FORMULA);
}

static void lower(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const bool has_bias = n->inputs[BIAS] != NULL;
    const view x = n->inputs[X]->place;
    launch what = {
        .shader = &shader_norm,
        .constants = {[1] = norm->centred, has_bias},
        .operands = {READ_ROWS(x), READ_WHOLE(n->inputs[WEIGHT]->place),
                     READ_WHOLE(n->inputs[has_bias ? BIAS : WEIGHT]->place),
                     WRITE_ROWS(n->outputs[Y]->place), WRITE_ROWS(n->outputs[STATS]->place)},
        .push.arguments = {float_bits(norm->eps)},
    };
    emit_per_row(l, &what, x);
}

static const operation norm_operation = {"norm", .backward = backward, .lower = lower};

tensor *op_norm(graph *g, tensor *x, tensor *weight, tensor *bias, bool centred, double eps)
{
    if (graph_failed(g))
        return NULL;
    tensor *y = graph_tensor(g, x->shape);
    tensor *stats = graph_tensor(g, shape_with_cols(x->shape, 2));
    return GRAPH_ADD(g, &norm_operation, {x, weight, bias}, {y, stats},
                     .attributes = ATTRIBUTES(g, norm_attributes, centred, (float)eps))
               ? y
               : NULL;
}
