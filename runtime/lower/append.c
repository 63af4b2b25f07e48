// Appending to a history.
#include "lower/launch.h"
#include "lower/nodes.h"

void lower_append(lowering *l, const node *n)
{
    const ring *turns = n->attributes;
    const tensor *fresh = n->inputs[0], *kept = n->outputs[0];
    const uint32_t length = fresh->shape.dims[1];
    const launch what = {
        .shader.name = "append",
        .constants = {FLAG(RING, turns->wraps)},
        .operands = {READ_ROWS("fresh", fresh->place), WRITE_ROWS("kept", kept->place),
                     step_operand(l)},
        .push = {.cols = fresh->place.cols,
                 .arguments = {length, kept->shape.dims[1], turns->pinned}},
    };
    emit_by_sequences(l, &what, fresh->shape.dims[0], length, length);
}
