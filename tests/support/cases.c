#include "support/cases.h"

static tensor *build_product(rig *r, const op_case *c, tensor **in)
{
    const product_spec *p = c->detail;
    return op_matmul(r->graph, in[0], p->a_transposed, in[1], p->b_transposed);
}

static void product(const op_case *c, double *const *in, double *out)
{
    const product_spec *p = c->detail;
    ref_matmul(in[0], p->a_transposed, in[1], p->b_transposed, p->rows, p->cols, p->depth, out);
}

size_t check_form(fixture *fx, product_spec p)
{
    return CHECK_OP(
        fx, .build = build_product, .reference = product,
        .inputs = {p.a_transposed ? TFVK_SHAPE(p.depth, p.rows) : TFVK_SHAPE(p.rows, p.depth),
                   p.b_transposed ? TFVK_SHAPE(p.depth, p.cols) : TFVK_SHAPE(p.cols, p.depth)},
        .detail = &p, .forward_only = true);
}

size_t check_forms(fixture *fx, uint32_t rows, uint32_t cols, uint32_t depth)
{
    size_t launches = 0;
    for (int form = 0; form < 3; form++)
        launches += check_form(fx, (product_spec){.rows = rows,
                                                  .cols = cols,
                                                  .depth = depth,
                                                  .a_transposed = form == 2,
                                                  .b_transposed = form >= 1});
    return launches;
}

static tensor *build_attention(rig *r, const op_case *c, tensor **in)
{
    const ref_attention_spec *s = c->detail;
    return op_attention(r->graph, in[0], in[1], in[2],
                        (attention_options){.d_head = (uint32_t)s->d_head,
                                            .scale = s->scale,
                                            .dropout = s->dropout > 0});
}

static void attend(const op_case *c, double *const *in, double *out)
{
    ref_attention(c->detail, in[0], in[1], in[2], out);
}

void check_attention(fixture *fx, attention_spec a)
{
    for (uint32_t row = 0; row < a.batch; row++)
        a.step.lengths[row] = a.step.lengths[row] ? a.step.lengths[row] : a.length;
    const ref_attention_spec spec = {.batch = a.batch,
                                     .length = a.length,
                                     .heads = a.heads,
                                     .kv_heads = a.kv_heads,
                                     .d_head = a.d_head,
                                     .scale = a.scale > 0 ? a.scale : 1 / sqrt(a.d_head),
                                     .dropout = a.step.dropout,
                                     .seed = TEST_SEED,
                                     .salt = 1,
                                     .causal = !a.step.bidirectional,
                                     .lengths = a.step.lengths};
    const tfvk_shape keys = TFVK_SHAPE(a.batch, a.length, a.kv_heads * a.d_head);
    CHECK_OP(fx, .build = build_attention, .reference = attend,
             .inputs = {shape_with_cols(keys, a.heads * a.d_head), keys, keys}, .detail = &spec,
             .step = a.step, .forward_only = a.forward_only);
}
