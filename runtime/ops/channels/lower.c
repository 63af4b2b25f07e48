// The softmax, and choosing among a row's channels.
#include "ops/ops.h"
#include "ops/rows/rows.h"

void lower_softmax(lowering *l, const node *n)
{
    const view x = n->inputs[0]->place;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {.shader.name = "softmax", .operands = {READ_ROWS("x", x)}};
    launch_add_epilogue(l, &what, &fused);
    emit_per_row(l, &what, x);
}

void lower_top_k(lowering *l, const node *n)
{
    const view x = n->inputs[0]->place, indices = n->outputs[0]->place;
    require_short_loop(l, (uint64_t)indices.cols * (quads_of(x.cols) + 32),
                       "take the top k of so many channels");
    launch what = {.shader.name = "top_k",
                   .operands = {READ_ROWS("x", x), WRITE_ROWS("indices", indices)},
                   .arguments = {PUSH(k, indices.cols)}};
    emit_per_row(l, &what, x);
}

static void emit_indexed(lowering *l, const node *n, const char *name)
{
    const view x = n->inputs[0]->place;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {.shader.name = name,
                   .operands = {READ_ROWS("x", x), READ_ROWS("indices", n->inputs[1]->place)},
                   .arguments = {PUSH(x_cols, x.cols)}};
    emit_with_epilogue(l, &what, &fused);
}

void lower_gather(lowering *l, const node *n)
{
    emit_indexed(l, n, "gather");
}

void lower_scatter(lowering *l, const node *n)
{
    emit_indexed(l, n, "scatter");
}
