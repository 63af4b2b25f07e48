#include "optim/muon.h"

#include "base/numbers.h"
#include "ops/ops.h"

#include <math.h>

static tensor *multiply(graph *g, tensor *a, bool a_transposed, tensor *b, bool b_transposed,
                        tfvk_shape result)
{
    const matmul_form form = {
        .a_transposed = a_transposed, .b_transposed = b_transposed, .batch = result.dims[0]};
    return op_batched_matmul(g, a, b, form, result);
}

// Each step is x = a x + (b A + c A A) x, with A = x x^T taken along the shorter side.
static tensor *orthogonalize(graph *g, tensor *x, tfvk_shape stack, bool is_tall)
{
    enum { STEPS = 5 };
    const double a = 3.4445, b = -4.775, c = 2.0315, least_norm = 1e-7;
    const uint32_t count = stack.dims[0], side = stack.dims[is_tall ? 2 : 1];
    const tfvk_shape square = TFVK_SHAPE(count, side, side);
    tensor *norms = op_map(g, "sqrt", op_sum_to(g, x, x, TFVK_SHAPE(count, 1, 1)), NULL, NULL);
    norms = op_map(g, "max", norms, op_number(g, least_norm), NULL);
    x = op_map(g, "div", x, op_broadcast(g, norms, shape_with_cols(stack, 1)), NULL);
    for (int step = 0; step < STEPS; step++) {
        tensor *gram = multiply(g, x, is_tall, x, is_tall, square);
        tensor *squared = multiply(g, gram, false, gram, false, square);
        tensor *linear = op_scale(g, op_add(g, op_scale(g, squared, c / b), gram), b);
        tensor *change = is_tall ? multiply(g, x, false, linear, false, stack)
                                 : multiply(g, linear, false, x, true, stack);
        x = op_scale(g, op_add(g, op_scale(g, change, 1 / a), x), a);
    }
    return x;
}

static tensor *mix(graph *g, tensor *from, tensor *to, double share)
{
    return op_add(g, op_scale(g, op_map(g, "sub", to, from, NULL), share), from);
}

static tensor *field_of(graph *g, tensor *rows, size_t byte_offset)
{
    const uint32_t index = (uint32_t)(byte_offset / sizeof(float)), cols = shape_cols(ADAMW_ROWS);
    tensor *row = op_slice(g, rows, ALONG_ROWS, index / cols, 1);
    return op_reshape(g, op_slice(g, row, ALONG_COLS, index % cols, 1), TFVK_SHAPE(1));
}

void op_muon(graph *g, const update_operands *of, tfvk_shape matrix, muon_options options,
             adamw_step step)
{
    if (graph_failed(g))
        return;
    const double rows = matrix.dims[0], cols = matrix.dims[1];
    const double scale =
        options.scale == MUON_ORIGINAL ? sqrt(MAX(1, rows / cols)) : 0.2 * sqrt(MAX(rows, cols));
    tensor *factor = field_of(g, step.state, offsetof(adamw_state, factor)); // 0 skips the step.
    tensor *rate =
        op_scale(g, field_of(g, step.hyper, offsetof(adamw_hyper, muon_rate)), of->lr_scale);
    rate = op_map(g, "select", factor, rate, factor);
    tensor *decay =
        op_scale(g, field_of(g, step.hyper, offsetof(adamw_hyper, weight_decay)), of->decays);

    // In a step that is skipped, the momentum stands in for gradients that are not finite.
    tensor *gradient = op_map(g, "select", factor, op_mul(g, of->gradient, factor), of->mean);
    tensor *momentum = mix(g, of->mean, gradient, 1 - options.momentum);
    op_store(g, momentum, of->mean->storage);
    tensor *ahead = mix(g, gradient, momentum, options.momentum);
    tensor *direction = op_scale(g, orthogonalize(g, ahead, of->weight->shape, rows > cols), scale);
    tensor *change = op_mul(g, op_add(g, op_mul(g, of->weight, decay), direction), rate);
    tensor *after = op_map(g, "sub", of->weight, change, NULL);
    op_store(g, after, of->weight->storage);
    if (of->narrow_weight)
        op_copy_to(g, after, of->narrow_weight);
}
