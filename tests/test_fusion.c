// Gains, means and column sums: right however they are fused, and in few launches.
#include "support/op_check.h"

enum { V, ATTENDED, ALPHA, BETA, GAMMA };

// alpha v + beta attended + the running mean of gamma v, with gains for each head.
static tensor *build_shaping(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    g->scope.layer = 1;
    tensor *own = op_head_scale(g, in[V], in[ALPHA]);
    tensor *attended = op_head_scale(g, in[ATTENDED], in[BETA]);
    tensor *mean = op_running_mean(g, op_head_scale(g, in[V], in[GAMMA]));
    return op_add(g, own, op_add(g, attended, mean));
}

static void shaping(const op_case *c, double *const *in, double *out)
{
    const uint32_t *dims = c->inputs[V].dims;
    const size_t heads = c->inputs[ALPHA].dims[0];
    // The running mean is attention at a scale of zero.
    const ref_attention_spec uniform = {.batch = dims[0],
                                        .length = dims[1],
                                        .heads = heads,
                                        .kv_heads = heads,
                                        .d_head = dims[2] / heads,
                                        .causal = !c->step.bidirectional,
                                        .lengths = c->step.lengths};
    ref_attention(&uniform, in[V], in[V], in[V], out);
    for (size_t i = 0; i < shape_elements(c->inputs[V]); i++) {
        const size_t head = i % dims[2] / uniform.d_head;
        out[i] = in[ALPHA][head] * in[V][i] + in[BETA][head] * in[ATTENDED][i] +
                 in[GAMMA][head] * out[i];
    }
}

static size_t check_shaping(fixture *fx, tfvk_shape shape, uint32_t heads, step_spec step)
{
    const tfvk_shape gains = TFVK_SHAPE(heads);
    return CHECK_OP(fx, .build = build_shaping, .reference = shaping,
                    .inputs = {shape, shape, gains, gains, gains}, .step = step);
}

static const gpu_type kinds[] = {GPU_SOFTWARE, GPU_DISCRETE};

static void shaping_matches_at_ragged_sizes(void **state)
{
    fixture *fx = *state;
    ARRAY_EACH (kind, kinds, COUNT_OF(kinds)) {
        fx->target.device.type = *kind;
        check_shaping(fx, TFVK_SHAPE(1, 1, 1), 1, (step_spec){.lengths = {1}});
        check_shaping(fx, TFVK_SHAPE(2, 5, 35), 5, (step_spec){.lengths = {5, 5}});
        // One each way, and one to finish each gain's gradient.
        assert_int_equal(
            check_shaping(fx, TFVK_SHAPE(2, 67, 64), 4, (step_spec){.lengths = {67, 67}}), 5);
    }
}

static void the_mean_follows_the_mask(void **state)
{
    fixture *fx = *state;
    ARRAY_EACH (kind, kinds, COUNT_OF(kinds)) {
        fx->target.device.type = *kind;
        check_shaping(fx, TFVK_SHAPE(3, 19, 10), 2, (step_spec){.lengths = {1, 19, 7}});
        check_shaping(fx, TFVK_SHAPE(3, 19, 10), 2,
                      (step_spec){.bidirectional = true, .lengths = {1, 19, 7}});
    }
}

static void a_batch_larger_than_a_binding_is_cut_by_rows(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 8 * KIB;
    check_shaping(fx, TFVK_SHAPE(7, 18, 32), 2, (step_spec){.lengths = {18, 3, 18, 9, 1, 18, 17}});
}

static tensor *build_scaled_product(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_head_scale(r->graph, op_linear(r->graph, in[0], in[1], NULL), in[2]);
}

static void scaled_product(const op_case *c, double *const *in, double *out)
{
    const size_t rows = c->inputs[0].dims[0], cols = c->inputs[1].dims[0];
    ref_matmul(in[0], false, in[1], false, rows, cols, c->inputs[0].dims[1], out);
    for (size_t i = 0; i < rows * cols; i++)
        out[i] *= in[2][i % cols / (cols / c->inputs[2].dims[0])];
}

static void gains_find_their_heads_in_a_product_that_is_cut_by_columns(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 8 * KIB;
    CHECK_OP(fx, .build = build_scaled_product, .reference = scaled_product,
             .inputs = {TFVK_SHAPE(70, 40), TFVK_SHAPE(135, 40), TFVK_SHAPE(9)});
}

enum { X, EARLIER_BIAS, WEIGHT, BIAS };
static const double eps = 1e-5;

// A bias, then a norm with a skip around it.
static tensor *build_norm(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    tensor *x = op_add(g, in[X], in[EARLIER_BIAS]);
    return op_add(g, op_norm(g, x, in[WEIGHT], in[BIAS], true, eps), x);
}

static void norm(const op_case *c, double *const *in, double *out)
{
    const size_t rows = shape_rows(c->inputs[X]), cols = shape_cols(c->inputs[X]);
    double *x = calloc(rows * cols, sizeof *x);
    assert_non_null(x);
    for (size_t i = 0; i < rows * cols; i++)
        x[i] = in[X][i] + in[EARLIER_BIAS][i % cols];
    ref_norm(x, in[WEIGHT], in[BIAS], rows, cols, true, eps, out);
    for (size_t i = 0; i < rows * cols; i++)
        out[i] += x[i];
    free(x);
}

static size_t check_norm(fixture *fx, uint32_t rows, uint32_t cols)
{
    const tfvk_shape row = TFVK_SHAPE(cols);
    return CHECK_OP(fx, .build = build_norm, .reference = norm,
                    .inputs = {TFVK_SHAPE(rows, cols), row, row, row});
}

static void a_gpu_s_norm_leaves_the_sums_of_three_gradients(void **state)
{
    fixture *fx = *state;
    fx->target.device.type = GPU_DISCRETE;
    fx->target.device.max_invocations = 128;
    static const char *const variants[] = {"rows=team", "rows=subgroup"};
    ARRAY_EACH (each, variants, COUNT_OF(variants)) {
        ASSERT_OK(target_force(&fx->target, *each, &err));
        // Two forward, one backward, and one to finish each sum.
        assert_int_equal(check_norm(fx, 1301, 37), 6);
        assert_int_equal(check_norm(fx, 37, 771), 6);
        assert_true(check_norm(fx, 37, 1027) > 6); // Too wide to hold.
    }
    fx->target.device.max_binding = 16 * KIB;
    check_norm(fx, 301, 37);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(shaping_matches_at_ragged_sizes),
        DEVICE_TEST(the_mean_follows_the_mask),
        DEVICE_TEST(a_batch_larger_than_a_binding_is_cut_by_rows),
        DEVICE_TEST(gains_find_their_heads_in_a_product_that_is_cut_by_columns),
        DEVICE_TEST(a_gpu_s_norm_leaves_the_sums_of_three_gradients),
    };
    return RUN_DEVICE_TESTS(tests);
}
