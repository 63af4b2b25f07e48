#include "support/op_check.h"

typedef struct norm_spec {
    bool centred;
} norm_spec;

static const double eps = 1e-5;

// With a skip around it, whose gradient fuses into the norm's.
static tensor *build(rig *r, const op_case *c, tensor **in)
{
    const norm_spec *s = c->detail;
    return op_add(r->graph, op_norm(r->graph, in[0], in[1], in[2], s->centred, eps), in[0]);
}

static void reference(const op_case *c, double *const *in, double *out)
{
    const norm_spec *s = c->detail;
    ref_norm(in[0], in[1], in[2], shape_rows(c->inputs[0]), shape_cols(c->inputs[0]), s->centred,
             eps, out);
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++)
        out[i] += in[0][i];
}

static void check_norms(fixture *fx, uint32_t rows, uint32_t cols)
{
    const tfvk_shape x = TFVK_SHAPE(rows, cols);
    const tfvk_shape row = TFVK_SHAPE(cols);
    CHECK_OP(fx, .build = build, .reference = reference, .inputs = {x, row, row},
             .detail = &(norm_spec){true});
    CHECK_OP(fx, .build = build, .reference = reference, .inputs = {x, row},
             .detail = &(norm_spec){true});
    CHECK_OP(fx, .build = build, .reference = reference, .inputs = {x, row},
             .detail = &(norm_spec){false});
}

static void both_norms_match_at_ragged_widths(void **state)
{
    fixture *fx = *state;
    static const uint32_t widths[] = {3, 7, 127, 128, 129, 1000, 2051};
    EACH_VARIANT (&fx->target, CHOICE_ROWS)
        for (size_t i = 0; i < COUNT_OF(widths); i++)
            check_norms(fx, i % 2 ? 131 : 3, widths[i]);
}

static void rows_larger_than_a_binding_are_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 4 * KIB;
    check_norms(fx, 131, 37);
}

static void a_large_mean_costs_no_digits(void **state)
{
    fixture *fx = *state;
    const double x[] = {10001, 10002, 10003, 10006};
    const double ones[] = {1, 1, 1, 1};
    double want[4];
    rig r;
    rig_open(&r, fx, (step_spec){0});
    const tfvk_shape shape = TFVK_SHAPE(4);
    const gpu_span y = rig_output(
        &r, op_norm(r.graph, rig_input(&r, shape, x), rig_input(&r, shape, ones), NULL, true, eps));
    rig_run(&r);
    ref_norm(x, ones, NULL, 1, 4, true, eps, want);
    assert_all_close("y", rig_read(&r, y, shape), want, 4, 1e-5);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(both_norms_match_at_ragged_widths),
        DEVICE_TEST(rows_larger_than_a_binding_are_cut),
        DEVICE_TEST(a_large_mean_costs_no_digits),
    };
    return RUN_DEVICE_TESTS(tests);
}
