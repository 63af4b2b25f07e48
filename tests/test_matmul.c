#include "compiler/passes/passes.h"
#include "support/batched.h"
#include "support/cases.h"

static void check_ragged_sizes(fixture *fx)
{
    static const uint32_t sizes[][3] = {{3, 37, 99},  {1, 1, 1},     {3, 5, 7},
                                        {33, 31, 17}, {64, 128, 32}, {130, 97, 131},
                                        {7, 261, 40}, {300, 2, 9},   {9, 10, 2051}};
    EACH_VARIANT (&fx->target, CHOICE_MATMUL)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            check_forms(fx, sizes[i][0], sizes[i][1], sizes[i][2]);
}

static void every_variant_matches_in_every_form_at_ragged_sizes(void **state)
{
    check_ragged_sizes(*state);
}

static void every_variant_matches_in_f16(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    check_ragged_sizes(fx);
}

static void every_variant_matches_in_bf16(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_BF16;
    EACH_VARIANT (&fx->target, CHOICE_MATMUL)
        check_form(fx, (product_spec){.rows = 130, .cols = 97, .depth = 131, .b_transposed = true});
}

static void both_kinds_of_load_match(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_LOADS)
        check_forms(fx, 33, 31, 17);
}

static void a_large_product_matches_with_the_default_tiles(void **state)
{
    check_forms(*state, 517, 333, 401);
}

static void a_sum_longer_than_a_driver_will_loop_is_whole(void **state)
{
    check_forms(*state, 2, 3, 600001);
}

static void operands_larger_than_a_binding_are_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 16 * KIB;
    assert_true(check_forms(fx, 150, 141, 99) > 30);
}

// y = residual + gain * gelu(x W^T + bias)
static tensor *build_fused(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    return op_add(
        g, in[3],
        op_mul(g, op_activate(g, op_linear(g, in[0], in[1], in[2]), TFVK_GELU_TANH), in[4]));
}

static void fused(const op_case *c, double *const *in, double *out)
{
    const size_t rows = shape_rows(c->inputs[0]);
    const size_t cols = c->inputs[1].dims[0];
    ref_matmul(in[0], false, in[1], false, rows, cols, shape_cols(c->inputs[0]), out);
    for (size_t i = 0; i < rows * cols; i++)
        out[i] = in[3][i] + in[4][0] * ref_activation(TFVK_GELU_TANH, out[i] + in[2][i % cols]);
}

static void bias_activation_gain_and_residual_fuse_into_the_product(void **state)
{
    fixture *fx = *state;
    op_case c = {.build = build_fused,
                 .reference = fused,
                 .inputs = {{3, {2, 35, 19}}, {2, {45, 19}}, {1, {45}}, {3, {2, 35, 45}}, {1, {1}}},
                 .std = 0.5};
    check_op(fx, &c);
    c.forward_only = true;
    EACH_VARIANT (&fx->target, CHOICE_MATMUL)
        check_op(fx, &c);
    fx->target.forced[CHOICE_MATMUL] = variant_named(CHOICE_MATMUL, "tiled");
    assert_int_equal(check_op(fx, &c), 1);
}

static void an_epilogue_follows_a_cut_product(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 8 * KIB;
    CHECK_OP(fx, .build = build_fused, .reference = fused,
             .inputs = {{3, {2, 35, 61}}, {2, {45, 61}}, {1, {45}}, {3, {2, 35, 45}}, {1, {1}}},
             .std = 0.5);
}

static tensor *build_gated(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_activate(r->graph, op_linear(r->graph, in[0], in[1], in[2]), TFVK_SWIGLU);
}

static void gated(const op_case *c, double *const *in, double *out)
{
    enum { ROWS = 9, HALF = 13 };
    double up[ROWS][2 * HALF];
    ref_matmul(in[0], false, in[1], false, ROWS, COUNT_OF(up[0]), shape_cols(c->inputs[0]), up[0]);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < HALF; i++)
            *out++ = ref_activation(TFVK_SWIGLU, up[row][i] + in[2][i]) *
                     (up[row][HALF + i] + in[2][HALF + i]);
}

static void a_gated_layer_of_odd_width_matches(void **state)
{
    CHECK_OP(*state, .build = build_gated, .reference = gated,
             .inputs = {{2, {9, 6}}, {2, {26, 6}}, {1, {26}}});
}

// Two linear layers on one input, as separate queries and keys would be.
static tensor *build_shared(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    g->scope.layer = 1;
    tensor *parts[] = {op_linear(g, in[0], in[1], in[3]), op_linear(g, in[0], in[2], in[4])};
    tensor *joined = op_concat(g, parts, 2, ALONG_COLS);
    merge_products(g);
    assert_ptr_equal(parts[0]->producer->inputs[0], parts[1]->producer->inputs[0]);
    assert_int_equal(parts[0]->producer->inputs[0]->place.cols, joined->place.cols);
    return joined;
}

static void shared(const op_case *c, double *const *in, double *out)
{
    const size_t depth = shape_cols(c->inputs[0]);
    for (size_t row = 0; row < shape_rows(c->inputs[0]); row++) {
        for (size_t part = 1; part <= 2; part++) {
            ref_matmul(in[0] + row * depth, false, in[part], false, 1, c->inputs[part].dims[0],
                       depth, out);
            for (size_t i = 0; i < c->inputs[part].dims[0]; i++)
                *out++ += in[part + 2][i];
        }
    }
}

static void products_that_share_an_input_become_one(void **state)
{
    CHECK_OP(*state, .build = build_shared, .reference = shared,
             .inputs = {{3, {2, 9, 7}}, {2, {12, 7}}, {2, {4, 7}}, {1, {12}}, {1, {4}}});
}

static void every_variant_takes_a_batch(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_MATMUL)
        check_head_linear(fx, 37, 3, 10, 7);
    fx->target.precision = PRECISION_F16;
    check_head_linear(fx, 1100, 2, 12, 20);
    check_stacked(fx, 3, 33, 18, 21);
}

static void launches_do_not_grow_with_the_heads(void **state)
{
    assert_int_equal(check_head_linear(*state, 9, 2, 8, 8), check_head_linear(*state, 9, 16, 8, 8));
}

static void a_batch_larger_than_a_binding_is_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 16 * KIB;
    assert_true(check_stacked(fx, 7, 30, 41, 35) > 10);
    assert_true(check_head_linear(fx, 150, 3, 20, 24) > 10);
}

static void two_outputs_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    (void)n;
    assert_null(dy[0]);
    dx[0] = op_scale(g, dy[1], 2);
}

static void a_gradient_reaches_any_output(void **state)
{
    (void)state;
    static const operation two_outputs = {.name = "two", .backward = two_outputs_backward};
    graph g = {0};
    tensor *x = graph_tensor(&g, TFVK_SHAPE(4)), *dy = graph_tensor(&g, x->shape), *dx;
    tensor *second = GRAPH_ADD(&g, .op = &two_outputs, .inputs = {x},
                               .outputs = {graph_tensor(&g, x->shape), graph_tensor(&g, x->shape)});
    derive_gradients(&g, &(known_gradient){.of = second, .gradient = dy}, 1, &x, 1, &dx);
    assert_ptr_equal(dx->producer->inputs[0], dy);
    graph_free(&g);
}

static void a_launch_with_too_many_operands_is_refused(void **state)
{
    const fixture *fx = *state;
    graph g = {0};
    const view x = graph_tensor(&g, TFVK_SHAPE(4))->place;
    launch what = {.shader.name = "map"};
    for (int i = 0; i <= GPU_MAX_BINDINGS; i++)
        launch_add_operand(&what, READ_WHOLE("x", x));
    emit(&(lowering){.graph = &g, .target = &fx->target}, &what);
    ASSERT_REFUSED(graph_status(&g, &err), TFVK_ERR_INPUT, "too many operands");
    graph_free(&g);
}

static void skipped_variants_are_counted(void **state)
{
    count_skipped_variants(*state, CHOICE_MATMUL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(skipped_variants_are_counted),
        DEVICE_TEST(every_variant_matches_in_every_form_at_ragged_sizes),
        DEVICE_TEST(every_variant_matches_in_f16),
        DEVICE_TEST(every_variant_matches_in_bf16),
        DEVICE_TEST(both_kinds_of_load_match),
        DEVICE_TEST(a_large_product_matches_with_the_default_tiles),
        DEVICE_TEST(a_sum_longer_than_a_driver_will_loop_is_whole),
        DEVICE_TEST(operands_larger_than_a_binding_are_cut),
        DEVICE_TEST(bias_activation_gain_and_residual_fuse_into_the_product),
        DEVICE_TEST(an_epilogue_follows_a_cut_product),
        DEVICE_TEST(a_gated_layer_of_odd_width_matches),
        DEVICE_TEST(products_that_share_an_input_become_one),
        DEVICE_TEST(every_variant_takes_a_batch),
        DEVICE_TEST(launches_do_not_grow_with_the_heads),
        DEVICE_TEST(a_batch_larger_than_a_binding_is_cut),
        DEVICE_TEST(a_gradient_reaches_any_output),
        DEVICE_TEST(a_launch_with_too_many_operands_is_refused),
    };
    return RUN_DEVICE_TESTS(tests);
}
