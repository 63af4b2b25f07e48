#include "support/cases.h"

static void every_kernel_of_the_product_serves_experts(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_MATMUL)
        check_experts(
            fx, (experts_spec){.tokens = 171, .choices = 2, .experts = 5, .in = 19, .out = 37});
}

static void one_token_and_many_experts_match_in_16_bits(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    check_experts(fx, (experts_spec){.tokens = 1, .choices = 3, .experts = 13, .in = 42, .out = 9});
    check_experts(fx,
                  (experts_spec){.tokens = 700, .choices = 3, .experts = 13, .in = 42, .out = 9});
}

static void a_product_too_long_for_one_launch_is_cut(void **state)
{
    fixture *fx = *state;
    fx->target.record = &(device_record){.flops = 1};
    check_experts(fx,
                  (experts_spec){.tokens = 600, .choices = 2, .experts = 5, .in = 300, .out = 290});
}

static const double ids[] = {3, 0, 3, -2, 40.5, 6, 3, 1e9, NAN, 6};
static const size_t entries[] = {3, 0, 3, 0, 40, 6, 3, 49, 0, 6};

static tensor *build_lookup(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    return op_lookup(r->graph, in[0], rig_input(r, TFVK_SHAPE(2, 5, 1), ids));
}

static void lookup(const op_case *c, double *const *in, double *out)
{
    const size_t cols = c->inputs[0].dims[1];
    for (size_t i = 0; i < COUNT_OF(ids) * cols; i++)
        out[i] = in[0][entries[i / cols] * cols + i % cols];
}

static void a_lookup_stays_inside_its_table(void **state)
{
    CHECK_OP(*state, .build = build_lookup, .reference = lookup, .inputs = {TFVK_SHAPE(50, 7)});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(every_kernel_of_the_product_serves_experts),
        DEVICE_TEST(one_token_and_many_experts_match_in_16_bits),
        DEVICE_TEST(a_product_too_long_for_one_launch_is_cut),
        DEVICE_TEST(a_lookup_stays_inside_its_table),
    };
    return RUN_DEVICE_TESTS(tests);
}
