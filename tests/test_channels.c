// The operations over a token's channels.
#include "support/op_check.h"

static const uint32_t widths[] = {5, 133, 2100};

static tensor *build_softmax(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_softmax(r->graph, in[0]);
}

static void softmax(const op_case *c, double *const *in, double *out)
{
    const size_t cols = shape_cols(c->inputs[0]);
    for (size_t row = 0; row < shape_rows(c->inputs[0]); row++) {
        const double *x = in[0] + row * cols, log_total = ref_cross_entropy(x, cols, 0) + x[0];
        for (size_t col = 0; col < cols; col++)
            out[row * cols + col] = exp(x[col] - log_total);
    }
}

static void the_softmax_matches_and_never_overflows(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_ROWS) {
        ARRAY_EACH (cols, widths, COUNT_OF(widths))
            CHECK_OP(fx, .build = build_softmax, .reference = softmax,
                     .inputs = {TFVK_SHAPE(7, *cols)});
        CHECK_OP(fx, .build = build_softmax, .reference = softmax, .inputs = {TFVK_SHAPE(7, 5)},
                 .std = 1e4, .forward_only = true);
    }
}

enum { TOP = 5 };

// Ranks are taken of whole numbers, so that there are ties. Each kept value is weighed by its rank.
static tensor *build_top_k(rig *r, const op_case *c, tensor **in)
{
    static const double weights[TOP] = {1, 2, 3, 4, 5};
    graph *g = r->graph;
    tensor *indices = op_top_k(g, op_map(g, "floor", in[0], NULL, NULL), TOP);
    tensor *values =
        op_mul(g, op_gather(g, in[0], indices), rig_input(r, TFVK_SHAPE(TOP), weights));
    return op_scatter(g, values, indices, shape_cols(c->inputs[0]));
}

static void top_k(const op_case *c, double *const *in, double *out)
{
    const size_t cols = shape_cols(c->inputs[0]);
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++) {
        size_t rank = 1;
        for (size_t other = i / cols * cols; other < (i / cols + 1) * cols && rank <= TOP; other++)
            rank += floor(in[0][other]) > floor(in[0][i]) ||
                    (floor(in[0][other]) == floor(in[0][i]) && other < i);
        out[i] = rank <= TOP ? (double)rank * in[0][i] : 0;
    }
}

static void top_k_is_in_order_and_gives_ties_to_the_first(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_ROWS)
        ARRAY_EACH (cols, widths, COUNT_OF(widths))
            CHECK_OP(fx, .build = build_top_k, .reference = top_k, .inputs = {TFVK_SHAPE(3, *cols)},
                     .std = 3);
}

static tensor *build_centred(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_add(r->graph, in[0], op_scale(r->graph, op_sum_channels(r->graph, in[0]), -0.25));
}

static void centre(const op_case *c, double *const *in, double *out)
{
    const size_t cols = shape_cols(c->inputs[0]);
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++) {
        out[i] = in[0][i];
        for (size_t col = 0; col < cols; col++)
            out[i] -= 0.25 * in[0][i / cols * cols + col];
    }
}

static void a_sum_spreads_over_its_row_with_no_copy(void **state)
{
    const tfvk_shape shape = TFVK_SHAPE(2, 3, 133);
    CHECK_OP(*state, .build = build_centred, .reference = centre, .inputs = {shape});
    assert_int_equal(CHECK_OP(*state, .build = build_centred, .reference = centre,
                              .inputs = {shape}, .forward_only = true),
                     2);
}

static tensor *build_head_linear(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_head_linear(r->graph, in[0], in[1]);
}

static void head_linear(const op_case *c, double *const *in, double *out)
{
    const size_t heads = c->inputs[1].dims[0], width = c->inputs[1].dims[1],
                 depth = c->inputs[1].dims[2];
    for (size_t i = 0; i < shape_rows(c->inputs[0]) * heads; i++)
        ref_matmul(in[0] + i * depth, false, in[1] + i % heads * width * depth, false, 1, width,
                   depth, out + i * width);
}

static void each_head_has_its_own_product(void **state)
{
    CHECK_OP(*state, .build = build_head_linear, .reference = head_linear,
             .inputs = {TFVK_SHAPE(2, 5, 21), TFVK_SHAPE(3, 6, 7)});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_softmax_matches_and_never_overflows),
        DEVICE_TEST(top_k_is_in_order_and_gives_ties_to_the_first),
        DEVICE_TEST(a_sum_spreads_over_its_row_with_no_copy),
        DEVICE_TEST(each_head_has_its_own_product),
    };
    return RUN_DEVICE_TESTS(tests);
}
