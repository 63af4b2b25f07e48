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

// Sinks are [heads], and a bias for each key has three dimensions.
static bool has_key_bias(const op_case *c)
{
    return c->inputs[3].rank == 3 || c->inputs[4].rank == 3;
}

static tensor *build_attention(rig *r, const op_case *c, tensor **in)
{
    const ref_attention_spec *s = c->detail;
    const uint32_t pool = (uint32_t)s->pool;
    attention_options options = {.d_head = (uint32_t)s->d_head,
                                 .scale = s->scale,
                                 .dropout = s->dropout > 0,
                                 .other_length = pool > 0,
                                 .rule = {.window = (uint32_t)s->window,
                                          .sink_tokens = (uint32_t)s->sink_tokens,
                                          .cap = (float)s->cap,
                                          .alibi = s->slopes != NULL,
                                          .bias_ahead = (uint32_t)s->bias_ahead,
                                          .block = (uint32_t)s->block,
                                          .pool = pool}};
    options.extras[DISTANCE_BIAS] = s->distances ? in[3] : NULL;
    options.extras[has_key_bias(c) ? KEY_BIAS : SINKS] = in[s->distances ? 4 : 3];
    if (s->segments)
        options.extras[SEGMENTS] = rig_input(r, shape_with_cols(c->inputs[0], 1), s->segments);
    if (s->block)
        options.extras[CHOSEN_BLOCKS] = rig_input(
            r, shape_with_cols(c->inputs[0], (uint32_t)(s->kv_heads * DIV_UP(s->length, s->block))),
            s->chosen);
    return op_attention(r->graph, in[0], pool ? op_pool(r->graph, in[1], pool) : in[1],
                        pool ? op_pool(r->graph, in[2], pool) : in[2], options);
}

static void attend(const op_case *c, double *const *in, double *out)
{
    ref_attention_spec s = *(const ref_attention_spec *)c->detail;
    s.bias = s.distances ? in[3] : NULL;
    *(has_key_bias(c) ? &s.key_bias : &s.sinks) = in[s.distances ? 4 : 3];
    ref_attention(&s, in[0], in[1], in[2], out);
}

void check_attention(fixture *fx, attention_spec a)
{
    for (uint32_t row = 0; row < a.batch; row++)
        a.step.lengths[row] = a.step.lengths[row] ? a.step.lengths[row] : a.length;
    static const double slopes[] = {0x1p-4, 0x1p-8, 0x1p-2};
    const size_t tokens = (size_t)a.batch * a.length,
                 marks = tokens * a.kv_heads * (a.rule.block ? DIV_UP(a.length, a.rule.block) : 0);
    double *segments = test_alloc(fx, tokens, sizeof *segments),
           *chosen = random_values(fx, marks, 1);
    for (size_t i = 0; i < tokens; i++)
        segments[i] = floor(sqrt((double)i / 40));
    for (size_t i = 0; i < marks; i++)
        chosen[i] = chosen[i] > 0;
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
                                     .lengths = a.step.lengths,
                                     .d_value = a.d_value,
                                     .window = a.rule.window,
                                     .sink_tokens = a.rule.sink_tokens,
                                     .distances = a.distances,
                                     .bias_ahead = a.rule.bias_ahead,
                                     .cap = a.rule.cap,
                                     .slopes = a.rule.alibi ? slopes : NULL,
                                     .segments = a.segments ? segments : NULL,
                                     .block = a.rule.block,
                                     .chosen = chosen,
                                     .pool = a.rule.pool};
    const tfvk_shape last = a.key_bias ? TFVK_SHAPE(a.batch, a.length, a.heads)
                            : a.sinks  ? TFVK_SHAPE(a.heads)
                                       : (tfvk_shape){0};
    const tfvk_shape keys = TFVK_SHAPE(a.batch, a.length, a.kv_heads * a.d_head);
    CHECK_OP(fx, .build = build_attention, .reference = attend,
             .inputs = {shape_with_cols(keys, a.heads * a.d_head), keys,
                        a.d_value ? shape_with_cols(keys, a.kv_heads * a.d_value) : keys,
                        a.distances ? TFVK_SHAPE(a.heads, a.distances) : last,
                        a.distances ? last : (tfvk_shape){0}},
             .detail = &spec, .step = a.step, .forward_only = a.forward_only);
}

void check_attention_options(fixture *fx)
{
    check_attention(fx, (attention_spec){.batch = 2,
                                         .length = 200,
                                         .heads = 3,
                                         .kv_heads = 1,
                                         .d_head = 8,
                                         .d_value = 22,
                                         .rule = {.window = 101, .sink_tokens = 3, .cap = 1.5F},
                                         .distances = 9,
                                         .sinks = true,
                                         .step = {.lengths = {200, 41}}});
    check_attention(fx, (attention_spec){.batch = 2,
                                         .length = 150,
                                         .heads = 3,
                                         .kv_heads = 3,
                                         .d_head = 20,
                                         .d_value = 4,
                                         .rule = {.window = 37, .alibi = true, .bias_ahead = 5},
                                         .distances = 14,
                                         .step = {.bidirectional = true, .lengths = {33, 150}}});
    check_attention(fx, (attention_spec){.batch = 2,
                                         .length = 140,
                                         .heads = 2,
                                         .kv_heads = 1,
                                         .d_head = 8,
                                         .rule.block = 12,
                                         .key_bias = true,
                                         .segments = true,
                                         .step = {.lengths = {140, 77}}});
    check_attention(fx, (attention_spec){.batch = 2,
                                         .length = 230,
                                         .heads = 2,
                                         .kv_heads = 2,
                                         .d_head = 8,
                                         .rule.pool = 3,
                                         .step = {.lengths = {100, 230}}});
}

static size_t expert_of(const experts_spec *e, size_t pick)
{
    return pick % e->choices == 0 && pick % 7 ? 0 : 2 + pick * pick % 11 % (e->experts - 2);
}

enum { TOKENS, WEIGHT, BIAS, GATES };

static tensor *build_experts(rig *r, const op_case *c, tensor **in)
{
    const experts_spec *e = c->detail;
    graph *g = r->graph;
    const uint32_t rows = e->tokens * e->choices;
    double *chosen = test_alloc(r->fx, rows, sizeof *chosen);
    for (size_t i = 0; i < rows; i++)
        chosen[i] = (double)expert_of(e, i);
    const routes sorted = op_routes(g, rig_input(r, in[GATES]->shape, chosen), e->experts);
    tensor *gates = op_to_experts(g, &sorted, op_reshape(g, in[GATES], TFVK_SHAPE(rows, 1)));
    tensor *y =
        op_expert_linear(g, &sorted, op_to_experts(g, &sorted, in[TOKENS]), in[WEIGHT], in[BIAS]);
    return op_from_experts(g, &sorted, op_mul(g, y, gates), TFVK_SHAPE(e->tokens, e->out));
}

static void experts(const op_case *c, double *const *in, double *out)
{
    const experts_spec *e = c->detail;
    for (size_t i = 0; i < (size_t)e->tokens * e->out; i++) {
        const size_t token = i / e->out;
        out[i] = 0;
        for (size_t pick = token * e->choices; pick < (token + 1) * e->choices; pick++) {
            const size_t row = expert_of(e, pick) * e->out + i % e->out;
            double sum = in[BIAS][row];
            for (size_t k = 0; k < e->in; k++)
                sum += in[TOKENS][token * e->in + k] * in[WEIGHT][row * e->in + k];
            out[i] += in[GATES][pick] * sum;
        }
    }
}

void check_experts(fixture *fx, experts_spec e)
{
    CHECK_OP(fx, .build = build_experts, .reference = experts, .detail = &e,
             .inputs = {TFVK_SHAPE(e.tokens, e.in), TFVK_SHAPE(e.experts, e.out, e.in),
                        TFVK_SHAPE(e.experts, e.out), TFVK_SHAPE(e.tokens, e.choices)});
}
