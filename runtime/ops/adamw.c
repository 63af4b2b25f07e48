#include "ops/adamw.h"

#include "ops/launch.h"
#include "ops/ops.h"
#include "shaders.h"

enum { UPDATED = 3, BY_ROWS = 4 }; // Of the inputs: weight, mean, square; gradient; hyper, state.

static void lower_prepare(lowering *l, const node *n)
{
    emit(l, &(launch){
                .shader = &shader_adamw_prepare,
                .constants = {*(const bool *)n->attributes},
                .operands = {READ_WHOLE(n->inputs[0]->place), READ_WHOLE(n->inputs[1]->place),
                             READ_WHOLE(n->inputs[2]->place), WRITE_ROWS(n->outputs[0]->place)},
                .groups = 1,
            });
}

static void lower_update(lowering *l, const node *n)
{
    launch what = {.shader = &shader_adamw, .push.arguments = {*(const uint32_t *)n->attributes}};
    for (uint32_t i = 0; i < n->input_count; i++)
        what.operands[i] = (operand){READ_QUADS, n->inputs[i]->place, .by_rows = i < BY_ROWS};
    for (uint32_t i = 0; i < UPDATED; i++)
        what.operands[n->input_count + i] = WRITE_ROWS(n->outputs[i]->place);
    emit_per_quad(l, &what, n->outputs[0]->place);
}

static const operation prepare_operation = {"adamw", .lower = lower_prepare};
static const operation update_operation = {"adamw", .lower = lower_update};

void op_adamw(graph *g, const adamw_bank *banks, size_t count, gpu_span hyper, gpu_span state,
              bool dynamic_scale)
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
    GRAPH_ADD(g, &prepare_operation, {squares, rates, before}, {after},
              .attributes = ATTRIBUTES(g, bool, dynamic_scale));

    ARRAY_EACH (bank, banks, count) {
        const gpu_span spans[BY_ROWS] = {bank->weight, bank->mean, bank->square, bank->gradient};
        node update = {.op = &update_operation,
                       .inputs = {[BY_ROWS] = rates, after},
                       .attributes = ATTRIBUTES(g, uint32_t, bank->decayed_rows)};
        for (size_t i = 0; i < BY_ROWS; i++)
            update.inputs[i] = graph_external(g, bank->shape, spans[i]);
        for (size_t i = 0; i < UPDATED; i++)
            update.outputs[i] = graph_external(g, bank->shape, spans[i]);
        graph_add(g, &update);
    }
}
