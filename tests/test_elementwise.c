#include "support/op_check.h"

static tensor *build_activation(rig *r, const op_case *c, tensor **in)
{
    return op_activate(r->graph, in[0], *(const uint32_t *)c->detail);
}

static void activation(const op_case *c, double *const *in, double *out)
{
    const uint32_t kind = *(const uint32_t *)c->detail;
    const bool gated = kind >= TFVK_SWIGLU;
    const size_t cols = shape_cols(c->inputs[0]);
    for (const double *row = in[0]; row < in[0] + shape_elements(c->inputs[0]); row += cols)
        for (size_t i = 0; i < (gated ? cols / 2 : cols); i++)
            *out++ = ref_activation(kind, row[i]) * (gated ? row[cols / 2 + i] : 1);
}

static void all_activations_match_for_small_and_huge_inputs(void **state)
{
    for (uint32_t kind = TFVK_RELU; kind <= TFVK_GEGLU_TANH; kind++) {
        CHECK_OP(*state, .build = build_activation, .reference = activation,
                 .inputs = {{2, {5, 14}}}, .detail = &kind, .std = 2);
        CHECK_OP(*state, .build = build_activation, .reference = activation,
                 .inputs = {{3, {3, 11, 136}}}, .detail = &kind, .std = 1e-2);
        CHECK_OP(*state, .build = build_activation, .reference = activation,
                 .inputs = {{2, {5, 14}}}, .detail = &kind, .std = 1e4);
    }
}

static tensor *build_arithmetic(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    return op_add(g, op_scale(g, op_mul(g, in[0], in[1]), -0.75), in[1]);
}

static void arithmetic(const op_case *c, double *const *in, double *out)
{
    const tfvk_shape result = *(const tfvk_shape *)c->detail;
    for (size_t i = 0; i < shape_elements(result); i++) {
        const double b = in[1][ref_broadcast_index(i, result, c->inputs[1])];
        out[i] = -0.75 * in[0][ref_broadcast_index(i, result, c->inputs[0])] * b + b;
    }
}

static void every_way_of_broadcasting_matches(void **state)
{
    const tfvk_shape whole = TFVK_SHAPE(3, 37, 2, 5);
    for (uint32_t kept = 0; kept < 16; kept++) {
        tfvk_shape part = whole;
        for (uint32_t i = 0; i < 4; i++)
            part.dims[i] = kept >> i & 1 ? part.dims[i] : 1;
        CHECK_OP(*state, .build = build_arithmetic, .reference = arithmetic,
                 .inputs = {whole, part}, .detail = &whole);
    }
    CHECK_OP(*state, .build = build_arithmetic, .reference = arithmetic,
             .inputs = {{1, {5}}, whole}, .detail = &whole);
    CHECK_OP(*state, .build = build_arithmetic, .reference = arithmetic,
             .inputs = {{4, {3, 1, 2, 1}}, {3, {37, 1, 5}}}, .detail = &whole);
}

static void a_chain_is_one_kernel(void **state)
{
    const tfvk_shape shape = TFVK_SHAPE(7, 9);
    assert_int_equal(CHECK_OP(*state, .build = build_arithmetic, .reference = arithmetic,
                              .inputs = {shape, {1, {9}}}, .detail = &shape, .forward_only = true),
                     1);
}

static void tensors_larger_than_a_binding_are_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 4 * KIB;
    const tfvk_shape whole = TFVK_SHAPE(41, 7, 33);
    static const tfvk_shape parts[] = {
        {1, {1}}, {1, {33}}, {2, {7, 33}}, {3, {41, 1, 1}}, {3, {41, 7, 33}}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        CHECK_OP(fx, .build = build_arithmetic, .reference = arithmetic,
                 .inputs = {whole, parts[i]}, .detail = &whole);
}

static void more_workgroups_than_one_axis_holds(void **state)
{
    fixture *fx = *state;
    const tfvk_shape tall = TFVK_SHAPE(4 * (GPU_MAX_GROUPS + 2), 2); // Teams take 4 rows a group.
    fx->target.forced[CHOICE_ROWS] = variant_named(CHOICE_ROWS, "team");
    CHECK_OP(fx, .build = build_arithmetic, .reference = arithmetic,
             .inputs = {tall, shape_with_cols(tall, 1)}, .detail = &tall);
}

static tensor *build_dropout(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_dropout(r->graph, in[0]);
}

static void dropout(const op_case *c, double *const *in, double *out)
{
    const size_t cols = shape_cols(c->inputs[0]);
    size_t dropped = 0;
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++) {
        out[i] = in[0][i] * ref_dropout_factor(c->step.dropout, TEST_SEED, 1, i / cols, i % cols);
        dropped += out[i] == 0;
    }
    assert_near("the share dropped", (double)dropped / (double)shape_elements(c->inputs[0]),
                c->step.dropout, 0.01);
}

static void dropout_drops_its_share_however_it_is_cut(void **state)
{
    fixture *fx = *state;
    const op_case c = {.build = build_dropout,
                       .reference = dropout,
                       .inputs = {{2, {301, 103}}},
                       .step.dropout = 0.25};
    check_op(fx, &c);
    fx->target.device.max_binding = 16 * KIB;
    check_op(fx, &c);
}

// Slices that overlap and leave gaps, joined in another order and regrouped.
static tensor *build_layout(rig *r, const op_case *c, tensor **in)
{
    graph *g = r->graph;
    const uint32_t *cuts = c->detail;
    tensor *x = op_scale(g, in[0], 2);
    tensor *parts[3];
    for (size_t i = 0; i < 3; i++)
        parts[i] = op_scale(g, op_slice(g, x, ALONG_COLS, cuts[2 * i], cuts[2 * i + 1]), 0.5);
    tensor *joined = op_concat(g, parts, 3, ALONG_COLS);
    return op_reshape(g, joined, TFVK_SHAPE(joined->place.cols, joined->place.rows));
}

static void layout(const op_case *c, double *const *in, double *out)
{
    const uint32_t *cuts = c->detail;
    for (size_t row = 0; row < shape_rows(c->inputs[0]); row++)
        for (size_t part = 0; part < 3; part++)
            for (size_t i = 0; i < cuts[2 * part + 1]; i++)
                *out++ = in[0][row * shape_cols(c->inputs[0]) + cuts[2 * part] + i];
}

static void slices_and_joins_match_at_any_alignment(void **state)
{
    fixture *fx = *state;
    static const uint32_t cuts[][6] = {
        {8, 8, 0, 8, 16, 7}, {5, 3, 1, 9, 20, 2}, {0, 23, 4, 4, 4, 6}, {22, 1, 0, 1, 12, 8}};
    for (int cut_up = 0; cut_up < 2; cut_up++, fx->target.device.max_binding = 2 * KIB)
        for (size_t i = 0; i < COUNT_OF(cuts); i++)
            CHECK_OP(fx, .build = build_layout, .reference = layout, .inputs = {{3, {4, 11, 23}}},
                     .detail = cuts[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(all_activations_match_for_small_and_huge_inputs),
        DEVICE_TEST(every_way_of_broadcasting_matches),
        DEVICE_TEST(a_chain_is_one_kernel),
        DEVICE_TEST(tensors_larger_than_a_binding_are_cut),
        DEVICE_TEST(more_workgroups_than_one_axis_holds),
        DEVICE_TEST(dropout_drops_its_share_however_it_is_cut),
        DEVICE_TEST(slices_and_joins_match_at_any_alignment),
    };
    return RUN_DEVICE_TESTS(tests);
}
