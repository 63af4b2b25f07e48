// An FFN's activations are the widest tensors that wait for the backward pass, and both their input
// and their result would wait. The kernel that applies the slope reads the input anyway, so it
// makes the result again, and only the input waits: a quarter less memory for one more store.
#include "passes/passes.h"

// The activation whose slope a step applies to one of the node's inputs; 0 for any other step.
static elementwise activation_of(epilogue_step step)
{
    const bool on_input = step.a >= VALUE_INPUT && step.a < VALUE_STEP;
    return step.op >= ELEMENTWISE_RELU_BACK && on_input ? step.op - ELEMENTWISE_TO_BACK : 0;
}

// What the node that stored `input` also stored as that activation of it, or NULL.
static tensor *stored_activation(const tensor *input, elementwise op)
{
    const node *maker = input->producer;
    for (uint32_t i = 0; maker && i + 1 < maker->epilogue.output_count; i++) {
        const epilogue *e = &maker->epilogue;
        if (epilogue_outputs(maker)[i] != input || e->outputs[i + 1] < VALUE_STEP)
            continue;
        const epilogue_step step = e->steps[e->outputs[i + 1] - VALUE_STEP];
        if (step.op == op && step.a == e->outputs[i])
            return epilogue_outputs(maker)[i + 1];
    }
    return NULL;
}

static void remake_in(graph *g, size_t at, epilogue_step slope)
{
    node *n = g->nodes.items[at];
    const elementwise op = activation_of(slope);
    if (!op || !epilogue_has_room(&n->epilogue, op) || !can_store_more(n, 2))
        return;
    const tensor *old = stored_activation(epilogue_inputs(n)[slope.a - VALUE_INPUT], op);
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
        append_step(n, (epilogue_step){.op = op, .a = slope.a, .b = slope.a}, fresh);
}

void remake_activations(graph *g)
{
    for (size_t at = 0; at < g->nodes.count; at++)
        for (uint32_t i = 0; i < g->nodes.items[at]->epilogue.step_count; i++)
            remake_in(g, at, g->nodes.items[at]->epilogue.steps[i]);
}
