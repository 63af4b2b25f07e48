#include "ops/adamw.h"

#include "base/numbers.h"
#include "ops/launch.h"
#include "ops/ops.h"

// The update's inputs. Its outputs are the first three again, then the weights' narrow copy.
enum { WEIGHT, MEAN, SQUARE, GRADIENT, HYPER, STATE };
enum { NARROW_WEIGHT = GRADIENT };

static void lower_prepare(lowering *l, const node *n)
{
    emit(l, &(launch){
                .shader.name = "adamw_prepare",
                .constants = {FLAG(DYNAMIC_SCALE, *(const bool *)n->attributes)},
                .operands = {READ_WHOLE("squares", n->inputs[0]->place),
                             READ_WHOLE("hyper", n->inputs[1]->place),
                             READ_WHOLE("state", n->inputs[2]->place),
                             WRITE_ROWS("next_state", n->outputs[0]->place)},
                .groups = 1,
            });
}

static void lower_update(lowering *l, const node *n)
{
    static const char *const inputs[] = {"weight", "mean", "square", "gradient", "hyper", "state"};
    static const char *const outputs[] = {"next_weight", "next_mean", "next_square",
                                          "narrow_weight"};
    launch what = {.shader.name = "adamw",
                   .constants = {MACRO(NARROW_COPY, n->outputs[NARROW_WEIGHT] != NULL)},
                   .push.arguments = {*(const uint32_t *)n->attributes}};
    for (uint32_t i = 0; i < COUNT_OF(inputs); i++)
        launch_add_operand(
            &what, (operand){inputs[i], READ_QUADS, n->inputs[i]->place, .by_rows = i < HYPER});
    for (uint32_t i = 0; i < COUNT_OF(outputs) && n->outputs[i]; i++)
        launch_add_operand(&what, WRITE_ROWS(outputs[i], n->outputs[i]->place));
    emit_per_quad(l, &what, n->outputs[WEIGHT]->place);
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
        const gpu_span spans[] = {bank->weight, bank->mean, bank->square, bank->gradient};
        node update = {.op = &update_operation,
                       .inputs = {[HYPER] = rates, after},
                       .attributes = ATTRIBUTES(g, uint32_t, bank->decayed_rows)};
        for (size_t i = 0; i < HYPER; i++)
            update.inputs[i] = graph_external(g, bank->shape, spans[i]);
        for (size_t i = 0; i < GRADIENT; i++)
            update.outputs[i] = graph_external(g, bank->shape, spans[i]);
        if (bank->narrow_weight.buffer)
            update.outputs[NARROW_WEIGHT] =
                graph_narrow_external(g, bank->shape, bank->narrow_weight);
        graph_add(g, &update);
    }
}
