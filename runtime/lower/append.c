// Appending to a history, in as many launches as its bindings need.
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

void lower_append(lowering *l, const node *n)
{
    const uint32_t *dims = n->inputs[0]->shape.dims;
    const uint32_t batch = dims[0], length = dims[1], capacity = n->outputs[0]->shape.dims[1];
    const view fresh = n->inputs[0]->place, all = n->outputs[0]->place;
    const uint32_t most =
        MAX(MIN(rows_that_fit(l, all) / capacity, rows_that_fit(l, fresh) / length), 1);
    for (uint32_t first = 0; first < batch; first += most) {
        const uint32_t count = MIN(most, batch - first);
        const view part = view_rows(fresh, first * length, count * length);
        launch what = {
            .shader.name = "append",
            .operands = {READ_WHOLE("fresh", part),
                         {"kept", WRITE_QUADS, view_rows(all, first * capacity, count * capacity)},
                         step_operand(l)},
            .push.arguments = {length, capacity},
        };
        emit_per_quad(l, &what, part);
    }
}
