#include "support/batched.h"

#include "reference/reference.h"

static tensor *build_heads(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_head_linear(r->graph, in[0], in[1]);
}

static void by_head(const op_case *c, double *const *in, double *out)
{
    const size_t heads = c->inputs[1].dims[0], width = c->inputs[1].dims[1],
                 depth = c->inputs[1].dims[2];
    for (size_t row = 0; row < shape_rows(c->inputs[0]) * heads; row++)
        ref_matmul(in[0] + row * depth, false, in[1] + row % heads * width * depth, false, 1, width,
                   depth, out + row * width);
}

size_t check_head_linear(fixture *fx, uint32_t tokens, uint32_t heads, uint32_t out, uint32_t in)
{
    return CHECK_OP(fx, .build = build_heads, .reference = by_head,
                    .inputs = {{3, {1, tokens, heads * in}}, {3, {heads, out, in}}});
}

static tensor *build_stacked(rig *r, const op_case *c, tensor **in)
{
    const matmul_form form = {
        .a_transposed = true, .b_transposed = true, .batch = c->inputs[0].dims[0]};
    tensor *y = op_batched_matmul(r->graph, in[0], in[1], form, c->inputs[3]);
    return op_add(r->graph, op_mul(r->graph, y, in[2]), in[3]);
}

static void stacked(const op_case *c, double *const *in, double *out)
{
    const size_t depth = c->inputs[0].dims[1], rows = c->inputs[3].dims[1],
                 cols = c->inputs[3].dims[2];
    for (size_t i = 0; i < c->inputs[0].dims[0]; i++)
        ref_matmul(in[0] + i * depth * rows, true, in[1] + i * depth * cols, true, rows, cols,
                   depth, out + i * rows * cols);
    for (size_t i = 0; i < shape_elements(c->inputs[3]); i++)
        out[i] = out[i] * in[2][i / cols] + in[3][i];
}

size_t check_stacked(fixture *fx, uint32_t count, uint32_t rows, uint32_t cols, uint32_t depth)
{
    return CHECK_OP(fx, .build = build_stacked, .reference = stacked,
                    .inputs = {{3, {count, depth, rows}},
                               {3, {count, depth, cols}},
                               {3, {count, rows, 1}},
                               {3, {count, rows, cols}}});
}
