// The simplified block's own kernels, and through them the way that plugins' kernels are run.
#include "plugin/host.h"
#include "shaping.h"
#include "support/op_check.h"

static tensor *build(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    recorder *recording = test_alloc(r->fx, 1, sizeof *recording);
    *recording = recorder_start(r->graph, NULL, NULL, true);
    tfvk_rec *rec = &recording->rec;
    const tfvk_tensor y =
        shape_attention(rec, handle_of(in[0]), handle_of(in[1]), handle_of(in[2]));
    call result = call_start(rec, "test");
    return call_tensor(&result, y);
}

static void reference(const op_case *c, double *const *in, double *out)
{
    const uint32_t *dims = c->inputs[0].dims;
    const size_t heads = c->inputs[2].dims[0] / 3;
    // C is attention at a scale of zero.
    const ref_attention_spec uniform = {.batch = dims[0],
                                        .length = dims[1],
                                        .heads = heads,
                                        .kv_heads = heads,
                                        .d_head = dims[2] / heads,
                                        .causal = !c->step.bidirectional,
                                        .lengths = c->step.lengths};
    ref_attention(&uniform, in[0], in[0], in[0], out);
    for (size_t i = 0; i < shape_elements(c->inputs[0]); i++) {
        const double *weights = in[2] + i % dims[2] / uniform.d_head;
        out[i] = weights[0] * in[0][i] + weights[heads] * in[1][i] - weights[2 * heads] * out[i];
    }
}

static void check_shaping(fixture *fx, tfvk_shape shape, uint32_t heads, step_spec step)
{
    CHECK_OP(fx, .build = build, .reference = reference,
             .inputs = {shape, shape, TFVK_SHAPE(3 * heads)}, .step = step);
}

static void ragged_sizes_match(void **state)
{
    check_shaping(*state, TFVK_SHAPE(1, 1, 1), 1, (step_spec){.lengths = {1}});
    check_shaping(*state, TFVK_SHAPE(2, 5, 21), 3, (step_spec){.lengths = {5, 5}});
    check_shaping(*state, TFVK_SHAPE(2, 67, 64), 4, (step_spec){.lengths = {67, 67}});
}

static void the_centring_follows_the_mask(void **state)
{
    check_shaping(*state, TFVK_SHAPE(3, 19, 10), 2, (step_spec){.lengths = {1, 19, 7}});
    check_shaping(*state, TFVK_SHAPE(3, 19, 10), 2,
                  (step_spec){.bidirectional = true, .lengths = {1, 19, 7}});
}

static void a_batch_larger_than_a_binding_is_cut_by_rows(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 8 * KIB;
    check_shaping(fx, TFVK_SHAPE(7, 18, 32), 2, (step_spec){.lengths = {18, 3, 18, 9, 1, 18, 17}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(ragged_sizes_match),
        DEVICE_TEST(the_centring_follows_the_mask),
        DEVICE_TEST(a_batch_larger_than_a_binding_is_cut_by_rows),
    };
    return RUN_DEVICE_TESTS(tests);
}
