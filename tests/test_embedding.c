#include "support/op_check.h"

typedef struct lookup {
    uint32_t batch, length, *ids;
} lookup;

// With sinusoidal positions, as a model adds them.
static tensor *build_lookup(rig *r, const op_case *c, tensor **in)
{
    const lookup *l = c->detail;
    const uint32_t tokens = l->batch * l->length;
    const uint32_t vocab = c->inputs[0].dims[0];
    uint32_t *users = test_alloc(r->fx, vocab + 1 + tokens, sizeof *users);
    index_tokens(l->ids, tokens, vocab, users);
    tensor *x = op_embedding(r->graph, in[0], rig_words(r, l->ids, tokens),
                             rig_words(r, users, vocab + 1 + tokens), l->batch, l->length);
    return op_add(r->graph, x, op_sinusoids(r->graph, l->length, shape_cols(c->inputs[0])));
}

static void looked_up(const op_case *c, double *const *in, double *out)
{
    const lookup *l = c->detail;
    const size_t cols = shape_cols(c->inputs[0]);
    for (size_t token = 0; token < (size_t)l->batch * l->length; token++)
        for (size_t i = 0; i < cols; i++)
            *out++ = in[0][l->ids[token] * cols + i] + ref_sinusoid(token % l->length, i, cols);
}

static void check_lookup(fixture *fx, uint32_t batch, uint32_t length, uint32_t vocab,
                         uint32_t cols)
{
    const lookup l = {.batch = batch,
                      .length = length,
                      .ids = test_alloc(fx, (size_t)batch * length, sizeof(uint32_t))};
    for (uint32_t i = 0; i < batch * length; i++)
        l.ids[i] = (uint32_t)rng_below(&fx->random, vocab);
    CHECK_OP(fx, .build = build_lookup, .reference = looked_up, .inputs = {TFVK_SHAPE(vocab, cols)},
             .detail = &l);
}

static void repeated_and_unused_tokens_match(void **state)
{
    check_lookup(*state, 1, 1, 1, 1);
    check_lookup(*state, 3, 41, 5, 7);
    check_lookup(*state, 2, 9, 301, 130);
}

static void a_token_used_more_often_than_a_driver_will_loop_is_summed_whole(void **state)
{
    check_lookup(*state, 700, 100, 1, 2);
}

static void a_table_and_a_batch_larger_than_a_binding_are_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 4 * KIB;
    check_lookup(fx, 9, 13, 101, 37);
}

static tensor *build_rope(rig *r, const op_case *c, tensor **in)
{
    const uint32_t d_head = *(const uint32_t *)c->detail;
    const rotary how = {.d_head = d_head, .turned = d_head, .base = USUAL_ROPE_BASE};
    return op_rope(r->graph, in[0], rope_angles(r->graph, c->inputs[0].dims[1], &how), d_head);
}

static void rope(const op_case *c, double *const *in, double *out)
{
    const tfvk_shape shape = c->inputs[0];
    ref_rope(in[0], shape_rows(shape), shape.dims[1], shape_cols(shape),
             *(const uint32_t *)c->detail, out);
}

static void rope_matches_for_any_even_head_and_far_positions(void **state)
{
    static const uint32_t sizes[] = {2, 6, 8, 12, 64};
    for (const uint32_t *d_head = sizes; d_head < sizes + COUNT_OF(sizes); d_head++)
        CHECK_OP(*state, .build = build_rope, .reference = rope,
                 .inputs = {TFVK_SHAPE(2, 19, 3 * *d_head)}, .detail = d_head);
    CHECK_OP(*state, .build = build_rope, .reference = rope, .inputs = {TFVK_SHAPE(1, 5000, 8)},
             .detail = &sizes[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(repeated_and_unused_tokens_match),
        DEVICE_TEST(a_token_used_more_often_than_a_driver_will_loop_is_summed_whole),
        DEVICE_TEST(a_table_and_a_batch_larger_than_a_binding_are_cut),
        DEVICE_TEST(rope_matches_for_any_even_head_and_far_positions),
    };
    return RUN_DEVICE_TESTS(tests);
}
