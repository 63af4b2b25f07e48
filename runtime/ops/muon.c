#include "ops/muon.h"

#include "base/numbers.h"
#include "ops/ops.h"

#include <math.h>

// Each step is x = a x + (b A + c A A) x, with A = x x^T taken along the shorter side.
static tensor *orthogonalize(graph *g, tensor *x, bool is_tall)
{
    enum { STEPS = 5 };
    const double a = 3.4445, b = -4.775, c = 2.0315, least_norm = 1e-7;
    tensor *norm = op_map(g, "sqrt", op_sum_to(g, x, x, TFVK_SHAPE(1)), NULL, NULL);
    x = op_map(g, "div", x, op_map(g, "max", norm, op_number(g, least_norm), NULL), NULL);
    for (int step = 0; step < STEPS; step++) {
        tensor *gram = op_matmul(g, x, is_tall, x, is_tall);
        tensor *linear = op_scale(
            g, op_add(g, op_scale(g, op_matmul(g, gram, false, gram, false), c / b), gram), b);
        tensor *change =
            is_tall ? op_matmul(g, x, false, linear, false) : op_matmul(g, linear, false, x, true);
        x = op_scale(g, op_add(g, op_scale(g, change, 1 / a), x), a);
    }
    return x;
}

static tensor *mix(graph *g, tensor *from, tensor *to, double share)
{
    return op_add(g, op_scale(g, op_map(g, "sub", to, from, NULL), share), from);
}

tensor *op_muon(graph *g, const muon_matrix *m, muon_options options, muon_step step)
{
    const double rows = m->shape.dims[0], cols = m->shape.dims[1];
    const double scale =
        options.scale == MUON_ORIGINAL ? sqrt(MAX(1, rows / cols)) : 0.2 * sqrt(MAX(rows, cols));
    tensor *taken = step.gradient_factor, *before = graph_external(g, m->shape, m->momentum);

    // In a step that is skipped, the momentum stands in for gradients that are not finite.
    tensor *gradient = op_map(g, "select", taken,
                              op_mul(g, graph_external(g, m->shape, m->gradient), taken), before);
    tensor *momentum = mix(g, before, gradient, 1 - options.momentum);
    op_store(g, momentum, m->momentum);
    tensor *direction = op_scale(
        g, orthogonalize(g, mix(g, gradient, momentum, options.momentum), rows > cols), scale);
    op_store(g, direction, m->direction);

    tensor *weight = graph_external(g, m->shape, m->weight);
    tensor *rate = op_map(g, "select", taken, step.rate, taken);
    tensor *change = op_mul(g, op_add(g, op_mul(g, weight, step.weight_decay), direction), rate);
    tensor *after = op_map(g, "sub", weight, change, NULL);
    op_store(g, after, m->weight);
    return after;
}
