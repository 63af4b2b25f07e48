// Putting new tokens after the earlier ones, for decoding.
#include "ops/ops.h"

static void lower_append(lowering *l, const node *n)
{
    const ring *turns = n->attributes;
    const tensor *fresh = n->inputs[0], *kept = n->outputs[0];
    const uint32_t length = fresh->shape.dims[1];
    const launch what = {
        .shader.name = "append",
        .constants = {FLAG(RING, turns->wraps)},
        .operands = {READ_ROWS("fresh", fresh->place), WRITE_ROWS("kept", kept->place),
                     step_operand(l)},
        .arguments = {PUSH(tokens, length), PUSH(capacity, kept->shape.dims[1]),
                      PUSH(pinned, turns->pinned)},
        .push.cols = fresh->place.cols,
    };
    emit_by_sequences(l, &what, fresh->shape.dims[0], length, length);
}

static const operation append_operation = {.name = "append", .lower = lower_append};
static const operation narrow_append_operation = {
    .name = "append", .lower = lower_append, .operands = 1};

tensor *op_append(graph *g, tensor *x, tensor *all, ring turns)
{
    if (graph_failed(g))
        return NULL;
    return GRAPH_ADD(g, .op = is_narrow(all->place) ? &narrow_append_operation : &append_operation,
                     .inputs = {x}, .outputs = {all},
                     .attributes = graph_copy(g, &turns, sizeof turns));
}
