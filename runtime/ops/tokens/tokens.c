// What is known of each token, and the operations that mix a sequence's tokens channel by channel.
#include "base/numbers.h"
#include "ops/ops.h"

static const operation facts_operation = {
    .name = "tokens", .lower = lower_token_facts, .constant = true};

tensor *op_token_facts(graph *g, token_fact fact, tensor *ids, uint32_t batch, uint32_t length)
{
    return GRAPH_ADD(g, .op = &facts_operation, .inputs = {ids},
                     .outputs = {graph_tensor(g, TFVK_SHAPE(batch, length, 1))},
                     .attributes = graph_copy(g, &fact, sizeof fact), .epilogue = PLAIN_EPILOGUE);
}

// ---- Shifts and convolutions -------------------------------------------------------------------

static tensor *convolve(graph *g, tensor *x, tensor *filter, convolution how);

static const operation filter_gradient_operation = {
    .name = "convolve", .either_inputs = 1, .lower = lower_filter_gradient};

static void convolve_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const convolution *how = n->attributes;
    tensor *x = n->inputs[0], *filter = n->inputs[1];
    if (filter) {
        const tfvk_shape by_run = TFVK_SHAPE(x->shape.dims[0], DIV_UP(how->length, TOKEN_RUN),
                                             filter->place.rows, filter->place.cols);
        tensor *partial = GRAPH_ADD(g, .op = &filter_gradient_operation, .inputs = {x, dy[0]},
                                    .outputs = {graph_tensor(g, by_run)});
        dx[1] = op_sum_to(g, partial, NULL, filter->shape);
    }
    dx[0] = convolve(
        g, dy[0], filter,
        (convolution){.length = how->length, .offset = -how->offset, .stride = -how->stride});
}

// A shift may move ids, which 16 bits would round.
static const operation shift_operation = {
    .name = "convolve", .backward = convolve_backward, .lower = lower_convolve};

static const operation filter_operation = {.name = "convolve",
                                           .backward = convolve_backward,
                                           .lower = lower_convolve,
                                           .mixes = true,
                                           .either_inputs = 1};

static tensor *convolve(graph *g, tensor *x, tensor *filter, convolution how)
{
    if (graph_failed(g))
        return NULL;
    tensor *y = graph_tensor(g, TFVK_SHAPE(x->shape.dims[0], how.length, x->place.cols));
    return GRAPH_ADD(g, .op = filter ? &filter_operation : &shift_operation, .inputs = {x, filter},
                     .outputs = {y}, .attributes = graph_copy(g, &how, sizeof how),
                     .epilogue = PLAIN_EPILOGUE);
}

tensor *op_shift(graph *g, tensor *x, uint32_t length, int32_t by)
{
    return convolve(g, x, NULL, (convolution){.length = length, .offset = by});
}

tensor *op_convolve(graph *g, tensor *x, uint32_t length, tensor *filter)
{
    if (!graph_failed(g) && (filter->shape.rank != 2 || filter->place.cols != x->place.cols))
        graph_fail(g, "a filter for %u channels is [taps, %u], not %s", x->place.cols,
                   x->place.cols, shape_text(filter->shape).text);
    return convolve(g, x, filter, (convolution){.length = length, .stride = 1});
}

// ---- The running mean --------------------------------------------------------------------------

static void mean_backward(graph *g, const node *n, tensor *const *dy, tensor **dx);

static const operation mean_operation = {.name = "mean",
                                         .backward = mean_backward,
                                         .lower = lower_running_mean,
                                         .shown_inputs = 1,
                                         .sum_parts = running_mean_parts,
                                         .mixes = true};

static tensor *running_mean(graph *g, scaled_tensor terms, bool adjoint)
{
    const epilogue_step times_gains = {.op = ELEMENTWISE_MUL,
                                       .glsl = ELEMENTWISE_MUL->value,
                                       .terms = {VALUE_RESULT, VALUE_INPUT}};
    const epilogue with_gains = {.input_count = 1,
                                 .step_count = 1,
                                 .output_count = 1,
                                 .steps = {times_gains},
                                 .outputs = {VALUE_STEP}};
    return GRAPH_ADD(g, .op = &mean_operation, .inputs = {terms.x, terms.gains},
                     .outputs = {graph_tensor(g, terms.x->shape)},
                     .attributes = ATTRIBUTES(g, mean_form, adjoint),
                     .epilogue = terms.gains ? with_gains : PLAIN_EPILOGUE);
}

static void mean_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    tensor *x = n->inputs[0], *gains = n->inputs[1];
    tensor *shared_out = running_mean(g, (scaled_tensor){.x = dy[0]}, true);
    dx[1] = gains ? op_total(g, shared_out, x, NULL, gains->shape) : NULL;
    dx[0] = gains ? op_head_scale(g, shared_out, gains) : shared_out;
}

// Gains are the same for every token, so they are applied after the mean, both ways. Then neither
// the scaled input nor the mean is ever stored.
tensor *op_running_mean(graph *g, tensor *x)
{
    return graph_failed(g) ? NULL : running_mean(g, as_scaled(x), false);
}

// ---- Scans -------------------------------------------------------------------------------------

static tensor *scan_along(graph *g, tensor *a, tensor *b, tensor *state, bool reversed);

// The gradient flows back by the same rule: db[t] = a[t + 1] db[t + 1] + dy[t].
static void scan_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const uint32_t length = dy[0]->shape.dims[1];
    tensor *a = n->inputs[SCAN_GATES];
    tensor *before = a ? op_shift(g, n->outputs[0], length, 1) : NULL;
    dx[SCAN_TERMS] = scan_along(g, a ? op_shift(g, a, length, -1) : NULL, dy[0], NULL, true);
    dx[SCAN_GATES] = a ? op_mul(g, dx[SCAN_TERMS], before) : NULL;
}

static const operation scan_operation = {
    .name = "scan", .backward = scan_backward, .lower = lower_scan};

static tensor *scan_along(graph *g, tensor *a, tensor *b, tensor *state, bool reversed)
{
    if (graph_failed(g))
        return NULL;
    const scan_form form = {.gated = a != NULL, .resumed = state != NULL, .reversed = reversed};
    return GRAPH_ADD(g, .op = &scan_operation, .inputs = {b, a ? a : state, a ? state : NULL},
                     .outputs = {graph_tensor(g, b->shape)},
                     .attributes = graph_copy(g, &form, sizeof form), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_scan(graph *g, tensor *a, tensor *b, tensor *state)
{
    return graph_failed(g)
               ? NULL
               : scan_along(g, a ? op_broadcast(g, a, b->shape) : NULL, b, state, false);
}
