// Putting new tokens after the earlier ones, for decoding.
#include "lower/nodes.h"
#include "ops/ops.h"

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
