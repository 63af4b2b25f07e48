// Putting new tokens after the earlier ones, for decoding.
#include "base/numbers.h"
#include "ops/launch.h"
#include "ops/ops.h"

static void lower(lowering *l, const node *n)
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

static const operation append_operation = {"append", .lower = lower};
static const operation narrow_append_operation = {"append", .lower = lower, .operands = 1};

tensor *op_append(graph *g, tensor *x, tensor *all)
{
    if (graph_failed(g))
        return NULL;
    return GRAPH_ADD(g, is_narrow(all->place) ? &narrow_append_operation : &append_operation, {x},
                     {all});
}
