// An FFN's activations are the widest tensors that wait for the backward pass, and both their input
// and their result would wait. The kernel that applies the slope reads the input anyway, so it
// makes the result again, and only the input waits: a quarter less memory for one more store.
#include "compiler/passes/passes.h"

// Whether a step applies the slope of a plain function to one of the node's inputs.
static bool is_slope_at_input(const epilogue_step *step)
{
    return is_gradient_step(step) && operand_count(step->op) == 1 && is_input(step->terms[TERM_A]);
}

// What the node that stored `input` also stored as that activation of it, or NULL.
static tensor *stored_activation(const tensor *input, const elementwise *op)
{
    const node *maker = input->producer;
    for (uint32_t i = 0; maker && i + 1 < maker->epilogue.output_count; i++) {
        const epilogue *e = &maker->epilogue;
        if (epilogue_outputs(maker)[i] != input || e->outputs[i + 1] < VALUE_STEP)
            continue;
        const epilogue_step step = e->steps[e->outputs[i + 1] - VALUE_STEP];
        if (step.glsl == op->value && step.terms[TERM_A] == e->outputs[i])
            return epilogue_outputs(maker)[i + 1];
    }
    return NULL;
}

static void remake_in(graph *g, size_t at, epilogue_step slope)
{
    node *n = g->nodes.items[at];
    const uint8_t input = slope.terms[TERM_A];
    const epilogue_step again = {.op = slope.op, .glsl = slope.op->value, .terms = {input}};
    if (!is_slope_at_input(&slope) || !epilogue_has_room(&n->epilogue, &again) ||
        !can_store_more(n, 2))
        return;
    const tensor *old = stored_activation(epilogue_inputs(n)[input - VALUE_INPUT], slope.op);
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
        append_step(n, again, fresh);
}

void remake_activations(graph *g)
{
    for (size_t at = 0; at < g->nodes.count; at++)
        for (uint32_t i = 0; i < g->nodes.items[at]->epilogue.step_count; i++)
            remake_in(g, at, g->nodes.items[at]->epilogue.steps[i]);
}
