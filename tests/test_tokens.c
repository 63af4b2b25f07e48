// The operations that mix a sequence's tokens, channel by channel.
#include "support/op_check.h"

static tensor *build_shift(rig *r, const op_case *c, tensor **in)
{
    return op_shift(r->graph, in[0], c->inputs[0].dims[1], *(const int32_t *)c->detail);
}

// Element i's channel, `back` tokens earlier.
static double earlier(const op_case *c, const double *x, size_t i, int64_t back)
{
    const int64_t length = c->inputs[0].dims[1], cols = c->inputs[0].dims[2];
    const int64_t source = (int64_t)i / cols % length - back;
    return source >= 0 && source < length ? x[(int64_t)i - back * cols] : 0;
}

static void shift(const op_case *c, double *const *in, double *out)
{
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++)
        out[i] = earlier(c, in[0], i, *(const int32_t *)c->detail);
}

static void a_shift_stays_inside_its_sequence(void **state)
{
    static const int32_t distances[] = {1, -2, 8, 0};
    ARRAY_EACH (by, distances, COUNT_OF(distances))
        CHECK_OP(*state, .build = build_shift, .reference = shift, .inputs = {TFVK_SHAPE(3, 9, 5)},
                 .detail = by);
}

static tensor *build_convolution(rig *r, const op_case *c, tensor **in)
{
    return op_convolve(r->graph, in[0], c->inputs[0].dims[1], in[1]);
}

static void convolve(const op_case *c, double *const *in, double *out)
{
    const size_t taps = c->inputs[1].dims[0], cols = c->inputs[1].dims[1];
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++) {
        out[i] = 0;
        for (size_t j = 0; j < taps; j++)
            out[i] += in[1][j * cols + i % cols] * earlier(c, in[0], i, (int64_t)j);
    }
}

static void check_convolution(fixture *fx, uint32_t batch, uint32_t length, uint32_t taps)
{
    CHECK_OP(fx, .build = build_convolution, .reference = convolve,
             .inputs = {TFVK_SHAPE(batch, length, 7), TFVK_SHAPE(taps, 7)});
}

static void a_convolution_matches_at_any_length(void **state)
{
    check_convolution(*state, 2, 70, 4);
    check_convolution(*state, 3, 2, 5);
    check_convolution(*state, 1, 33, 40);
}

// With gates near 1, every token reaches the end.
static tensor *build_scan(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    tensor *gates = in[1] ? op_add(g, op_scale(g, in[1], 0.01), op_number(g, 1)) : NULL;
    return op_scale(g, op_scan(g, gates, in[0], NULL), 0.5);
}

static void scan(const op_case *c, double *const *in, double *out)
{
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++) {
        const double gate =
            in[1] ? 1 + 0.01 * in[1][ref_broadcast_index(i, c->inputs[0], c->inputs[1])] : 1;
        out[i] = gate * earlier(c, out, i, 1) + 0.5 * in[0][i];
    }
}

static void a_scan_matches_across_runs_and_runs_of_runs(void **state)
{
    static const uint32_t lengths[] = {1, 32, 33, 1100};
    ARRAY_EACH (length, lengths, COUNT_OF(lengths)) {
        const tfvk_shape shape = TFVK_SHAPE(2, *length, 5);
        CHECK_OP(*state, .build = build_scan, .reference = scan, .inputs = {shape, shape});
        CHECK_OP(*state, .build = build_scan, .reference = scan, .inputs = {shape});
    }
    CHECK_OP(*state, .build = build_scan, .reference = scan,
             .inputs = {TFVK_SHAPE(2, 40, 5), TFVK_SHAPE(5)});
}

static void a_batch_larger_than_a_binding_is_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 5 * KIB;
    check_convolution(fx, 5, 70, 3);
    CHECK_OP(fx, .build = build_scan, .reference = scan,
             .inputs = {TFVK_SHAPE(5, 70, 7), TFVK_SHAPE(5, 70, 7)});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_shift_stays_inside_its_sequence),
        DEVICE_TEST(a_convolution_matches_at_any_length),
        DEVICE_TEST(a_scan_matches_across_runs_and_runs_of_runs),
        DEVICE_TEST(a_batch_larger_than_a_binding_is_cut),
    };
    return RUN_DEVICE_TESTS(tests);
}
