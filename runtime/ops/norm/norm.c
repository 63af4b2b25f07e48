// LayerNorm and RMSNorm.
#include "ops/ops.h"

static const operation norm_backward_operation = {.name = "norm",
                                                  .lower = lower_norm_backward,
                                                  .shown_inputs = 2,
                                                  .sum_parts = norm_backward_parts,
                                                  .either_inputs = 1 << NORM_BACKWARD_DY};

// The totals come second, so that they can join the kernel.
static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    tensor *x = n->inputs[NORM_X], *weight = n->inputs[NORM_WEIGHT];
    tensor *stats = n->outputs[NORM_STATS];
    dx[NORM_X] = GRAPH_ADD(g, .op = &norm_backward_operation, .inputs = {x, dy[1], weight, stats},
                           .outputs = {graph_tensor(g, x->shape)}, .attributes = n->attributes,
                           .epilogue = PLAIN_EPILOGUE);
    dx[NORM_WEIGHT] = op_total(g, dy[1], x, stats, weight->shape);
    if (n->inputs[NORM_BIAS])
        dx[NORM_BIAS] = op_sum_to(g, dy[1], NULL, n->inputs[NORM_BIAS]->shape);
}

static const operation norm_operation = {
    .name = "norm", .backward = backward, .lower = lower_norm, .cheap = true};

tensor *op_norm(graph *g, tensor *x, tensor *weight, tensor *bias, bool centred, double eps)
{
    if (graph_failed(g))
        return NULL;
    tensor *y = graph_tensor(g, x->shape);
    tensor *stats = graph_tensor(g, shape_with_cols(x->shape, 2));
    return GRAPH_ADD(g, .op = &norm_operation, .inputs = {x, weight, bias}, .outputs = {stats, y},
                     .attributes =
                         ATTRIBUTES(g, norm_attributes, .centred = centred, .eps = (float)eps),
                     .epilogue = PLAIN_EPILOGUE);
}
