#include "ops/adamw.h"

#include "lower/nodes.h"
#include "ops/ops.h"

static const operation prepare_operation = {.name = "adamw", .lower = lower_adamw_prepare};
static const operation update_operation = {.name = "adamw", .lower = lower_adamw_update};

adamw_step op_adamw_prepare(graph *g, const adamw_bank *banks, size_t count, gpu_span hyper,
                            gpu_span state, bool dynamic_scale)
{
    tensor *squares = NULL;
    ARRAY_EACH (bank, banks, count) {
        tensor *gradient = graph_external(g, bank->shape, bank->gradient);
        tensor *sum = op_sum_to(g, gradient, gradient, TFVK_SHAPE(1));
        squares = squares ? op_add(g, squares, sum) : sum;
    }
    tensor *rates = graph_external(g, ADAMW_ROWS, hyper);
    tensor *before = graph_external(g, ADAMW_ROWS, state);
    tensor *after = graph_external(g, ADAMW_ROWS, state);
    GRAPH_ADD(g, .op = &prepare_operation, .inputs = {squares, rates, before}, .outputs = {after},
              .attributes = ATTRIBUTES(g, bool, dynamic_scale));
    return (adamw_step){.hyper = rates, .state = after};
}

void op_adamw(graph *g, const adamw_bank *bank, adamw_step step)
{
    const gpu_span spans[] = {bank->weight, bank->mean, bank->square, bank->gradient};
    node update = {.op = &update_operation,
                   .inputs = {[ADAMW_HYPER] = step.hyper, step.state},
                   .attributes = ATTRIBUTES(g, uint32_t, bank->decayed_rows)};
    for (size_t i = 0; i < ADAMW_HYPER; i++)
        update.inputs[i] = graph_external(g, bank->shape, spans[i]);
    for (size_t i = 0; i < ADAMW_GRADIENT; i++)
        update.outputs[i] = graph_external(g, bank->shape, spans[i]);
    if (bank->narrow_weight.buffer)
        update.outputs[ADAMW_NARROW_WEIGHT] =
            graph_narrow_external(g, bank->shape, bank->narrow_weight);
    if (update.outputs[ADAMW_NARROW_WEIGHT])
        update.outputs[ADAMW_NARROW_WEIGHT]->place.offset = bank->narrow_offset;
    graph_add(g, &update);
}
