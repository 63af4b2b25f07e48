// An FFN's activations are the widest tensors that wait for the backward pass, and both their input
// and their result would wait. The kernel that applies the slope reads the input anyway, so it
// makes the result again, and only the input waits: a quarter less memory for one more store.
#include "passes/passes.h"

// The activation whose slope a step applies to one of the node's inputs; 0 for any other step.
static formula_op activation_of(formula_step step)
{
    const bool on_input = step.a >= VALUE_INPUT && step.a < VALUE_STEP;
    return step.op >= FORMULA_RELU_BACK && on_input ? step.op - FORMULA_TO_BACK : 0;
}

// What the node that stored `input` also stored as that activation of it, or NULL.
static tensor *stored_activation(const tensor *input, formula_op op)
{
    node *maker = input->producer;
    if (!maker || maker->end.output_count != 2 || formula_outputs(maker)[0] != input ||
        maker->end.outputs[1] < VALUE_STEP)
        return NULL;
    const formula_step step = maker->end.steps[maker->end.outputs[1] - VALUE_STEP];
    return step.op == op && step.a == maker->end.outputs[0] ? formula_outputs(maker)[1] : NULL;
}

static void recompute_in(graph *g, size_t at, formula_step slope)
{
    node *n = g->nodes.items[at];
    const formula_op op = activation_of(slope);
    if (!op || n->end.step_count == FORMULA_MAX_STEPS || n->end.output_count == FORMULA_MAX_OUTPUTS)
        return;
    const tensor *old = stored_activation(formula_inputs(n)[slope.a - VALUE_INPUT], op);
    tensor *fresh = old ? graph_tensor(g, old->shape) : NULL;
    if (!fresh)
        return;

    for (node **later = g->nodes.items + at + 1;
         later < g->nodes.items + g->nodes.count && (*later)->scope.layer == n->scope.layer;
         later++) {
        for (uint32_t i = 0; i < (*later)->input_count; i++) {
            if ((*later)->inputs[i] == old) {
                (*later)->inputs[i] = fresh;
                fresh->producer = n;
            }
        }
    }
    if (fresh->producer)
        append_step(n, (formula_step){op, slope.a, slope.a}, fresh);
}

void recompute_activations(graph *g)
{
    for (size_t at = 0; at < g->nodes.count; at++)
        for (uint32_t i = 0; i < g->nodes.items[at]->end.step_count; i++)
            recompute_in(g, at, g->nodes.items[at]->end.steps[i]);
}
