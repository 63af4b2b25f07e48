// Chooses each tensor's format from who reads it.
//
//   products and attention, and no one who needs fp32     16 bits
//   one who needs fp32, and another                       fp32, and its kernel stores a narrow copy
//   only readers that take either                         16 bits, if a product or attention made
//                                                         it and it is not a running sum
//
// An epilogue of the backward pass takes either from the forward pass, and from a branch of its own
// layer. The stream between layers stays fp32, as does all that a plugin's kernel or the host
// reads. A cast of its own is the last resort.
#include "compiler/passes/passes.h"

#include "ops/ops.h"

typedef enum reading { UNREAD = 0, AS_NARROW = 1, AS_F32 = 2, AS_EITHER = 4 } reading;

typedef struct narrower {
    graph *graph;
    uint8_t *readings; // By tensor id, all the ways in which it is read.
} narrower;

// A residual, or a sum of gradients: anything but a bias has been added to it.
static bool is_running_sum(const node *n, uint32_t value)
{
    const epilogue *e = &n->epilogue;
    for (uint32_t i = 0; i + VALUE_STEP <= value; i++) {
        const epilogue_step step = e->steps[i];
        const uint8_t added = step.terms[TERM_B];
        const bool adds_bias =
            is_input(added) && epilogue_inputs(n)[added - VALUE_INPUT]->shape.rank == 1;
        if (step.op == ELEMENTWISE_ADD && !adds_bias)
            return true;
    }
    return false;
}

// Whether 16 bits will do for one of a node's outputs.
static bool is_branch(const node *n, const tensor *t)
{
    uint32_t value = VALUE_RESULT;
    for (uint32_t i = 0; i < n->epilogue.output_count; i++)
        value = epilogue_outputs(n)[i] == t ? n->epilogue.outputs[i] : value;
    return (n->op->operands || n->op->mixes) && !is_running_sum(n, value) &&
           !epilogue_is_delicate(&n->epilogue);
}

static reading reading_in_epilogue(const node *n, const tensor *t)
{
    const node *maker = t->producer;
    if (!maker || !n->scope.backward || epilogue_is_delicate(&n->epilogue))
        return AS_F32;
    // Attention has no epilogue to store a second copy, and recomputing must round as keeping does.
    if (!maker->scope.backward)
        return maker->op->operands && !maker->epilogue.output_count ? AS_F32 : AS_EITHER;
    // A weight's gradient has another rank, and is summed in fp32.
    const bool is_activation =
        t->shape.rank == 3 && n->scope.layer && n->scope.layer == maker->scope.layer;
    return is_activation && is_branch(maker, t) ? AS_EITHER : AS_F32;
}

static reading reading_of(const node *n, uint32_t input)
{
    if (input >= own_input_count(n))
        return reading_in_epilogue(n, n->inputs[input]);
    if (n->op->tables >> input & 1 && n->inputs[input]->only_narrow)
        return AS_NARROW;
    return n->op->operands >> input & 1        ? AS_NARROW
           : n->op->either_inputs >> input & 1 ? AS_EITHER
           : n->op->unread_inputs >> input & 1 ? UNREAD
                                               : AS_F32;
}

static bool is_fixed(const tensor *t)
{
    return t->storage.buffer || t->kept || t->dense;
}

// What is asked of a slice, or of any other moved tensor, is asked of what it came from.
static void find_readings(const narrower *w)
{
    LIST_EACH (t, w->graph->tensors)
        if (is_fixed(*t))
            w->readings[(*t)->id] = is_narrow((*t)->place) ? AS_NARROW : AS_F32;
    for (size_t at = w->graph->nodes.count; at-- > 0;) {
        const node *n = w->graph->nodes.items[at];
        for (uint32_t i = 0; i < n->input_count; i++)
            w->readings[n->inputs[i]->id] |= n->op->moved_inputs >> i & 1
                                                 ? w->readings[n->outputs[0]->id]
                                                 : (uint8_t)reading_of(n, i);
    }
}

static tensor *narrowest(tensor *t)
{
    return t->narrow_copy ? t->narrow_copy : t;
}

static tensor *add_narrow_copy(graph *g, tensor *t)
{
    if ((t->narrow_copy = graph_tensor(g, t->shape)))
        tensor_set_format(t->narrow_copy, g->precision);
    return t->narrow_copy;
}

static void widen_if_needed(graph *g, tensor *t)
{
    if (t->only_narrow && !t->producer)
        op_copy_to(g, t->narrow_copy, t);
}

static void choose_inputs(graph *g, node *n)
{
    for (uint32_t i = 0; i < n->input_count; i++) {
        tensor *t = n->inputs[i];
        const reading how = reading_of(n, i);
        if (how == AS_NARROW && !is_narrow(narrowest(t)->place))
            op_copy_to(g, t, add_narrow_copy(g, t));
        if (how == AS_NARROW || how == AS_EITHER)
            n->inputs[i] = narrowest(t);
        else
            widen_if_needed(g, t);
    }
}

static void choose_output(const narrower *w, node *n, uint32_t index)
{
    tensor *t = n->outputs[index];
    const uint8_t readings = w->readings[t->id];
    const uint32_t own_count = own_output_count(n);
    const bool in_epilogue = index >= own_count;
    const uint8_t value = in_epilogue ? n->epilogue.outputs[index - own_count] : VALUE_RESULT;
    if (is_narrow(t->place) || !(in_epilogue || n->op->narrow_outputs >> index & 1))
        return;
    const bool is_wanted = readings & AS_NARROW || (readings & AS_EITHER && is_branch(n, t));
    if (!(readings & AS_F32)) {
        if (is_wanted || is_branch(n, t))
            tensor_set_format(t, w->graph->precision);
    } else if (is_wanted && in_epilogue && can_store_more(n, 1) && add_narrow_copy(w->graph, t)) {
        t->narrow_copy->producer = n;
        append_output(n, value, t->narrow_copy);
    }
}

// The narrow form of a moved tensor is moved from the narrow forms of its sources.
static void choose_for_move(const narrower *w, node *n)
{
    graph *g = w->graph;
    tensor *t = n->outputs[0];
    const uint8_t readings = w->readings[t->id];
    node twin = *n;
    for (uint32_t i = 0; i < n->input_count; i++)
        twin.inputs[i] = narrowest(n->inputs[i]);
    if (!(readings & AS_F32) && (readings & AS_NARROW || is_narrow(twin.inputs[0]->place))) {
        tensor_set_format(t, g->precision);
        *n = twin;
        return;
    }
    for (uint32_t i = 0; i < n->input_count; i++)
        widen_if_needed(g, n->inputs[i]);
    if (readings & AS_NARROW) {
        twin.outputs[0] = add_narrow_copy(g, t);
        graph_add(g, &twin);
    }
}

void narrow_operands(graph *g)
{
    if (g->precision == PRECISION_F32)
        return;
    const narrower w = {.graph = g,
                        .readings = graph_alloc(g, g->tensors.count + 1, sizeof *w.readings)};
    if (!w.readings)
        return;
    find_readings(&w);
    const node_list old = g->nodes;
    g->nodes = (node_list){0};
    for (size_t at = 0; at < old.count && !graph_failed(g); at++) {
        node *n = old.items[at];
        g->scope = n->scope;
        if (n->op->moved_inputs) {
            choose_for_move(&w, n);
        } else {
            choose_inputs(g, n);
            for (uint32_t i = 0, count = n->output_count; i < count; i++)
                choose_output(&w, n, i);
        }
        GRAPH_PUSH(g, g->nodes, n);
    }
    g->scope = (scope){0};
}
