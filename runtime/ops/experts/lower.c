// Sorting rows by expert, moving them, and summing each expert's.
#include "base/numbers.h"
#include "ops/ops.h"

enum { MAX_SUM_PARTS = 32 };

static launch sorting_launch(const char *name, view chosen, uint32_t experts)
{
    return (launch){
        .shader.name = name,
        .constants = {NUMBER(RUN, TOKEN_RUN)},
        .operands = {{.name = "chosen", .access = READ_ELEMENTS, .window = chosen}},
        .arguments = {PUSH(items, chosen.rows * chosen.cols), PUSH(choices, chosen.cols),
                      PUSH(experts, experts)},
    };
}

void lower_route_counts(lowering *l, const node *n)
{
    const view counts = n->outputs[0]->place;
    launch what = sorting_launch("route_counts", n->inputs[0]->place, counts.cols - 1);
    launch_add_operand(&what, WRITE_ROWS("counts", counts));
    emit_per_quad(l, &what, counts);
}

void lower_route_places(lowering *l, const node *n)
{
    const view totals = n->inputs[1]->place, places = n->outputs[0]->place;
    launch what = sorting_launch("route_places", n->inputs[0]->place, totals.cols - 1);
    launch_add_operand(&what,
                       (operand){.name = "totals", .access = READ_ELEMENTS, .window = totals});
    launch_add_operand(&what, WRITE_ROWS("places", places));
    launch_add_operand(
        &what, (operand){.name = "origins", .access = WRITE_QUADS, .window = n->outputs[1]->place});
    emit_per_quad(l, &what, places);
}

void lower_take_rows(lowering *l, const node *n)
{
    const row_take *how = n->attributes;
    const view x = n->inputs[0]->place;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {
        .shader.name = "take_rows",
        .operands = {READ_WHOLE("x", x), READ_WHOLE("indices", n->inputs[1]->place)},
        .arguments = {PUSH(terms, how->terms), PUSH(copies, how->copies), PUSH(x_rows, x.rows)},
    };
    emit_with_epilogue(l, &what, &fused);
}

// Each expert's rows are summed in several parts, so that there are threads enough to fill a GPU.
void lower_expert_sums(lowering *l, const node *n)
{
    const view x = n->inputs[0]->place;
    const bound_epilogue fused = epilogue_of(n);
    const uint32_t experts = fused.outputs[0].rows;
    const uint32_t parts = MIN(DIV_UP(x.rows / experts + 1, TOKEN_RUN), MAX_SUM_PARTS);
    const bound_epilogue first =
        parts == 1 ? fused : plain_epilogue(scratch(l, parts * experts, x.cols));
    launch what = {
        .shader.name = "expert_sums",
        .operands = {READ_WHOLE("x", x),
                     {.name = "starts", .access = READ_ELEMENTS, .window = n->inputs[1]->place}},
        .arguments = {PUSH(experts, experts), PUSH(parts, parts)},
    };
    require_short_loop(l, x.rows / parts, "sum so many routed rows; use a smaller batch");
    emit_with_epilogue(l, &what, &first);
    if (parts > 1)
        emit_sum_of_parts(l, first.outputs[0], parts, experts, &fused);
}
