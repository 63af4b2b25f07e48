// Tensors in 16 bits: their rounding, which ones they are, and whole steps with them.
#include "ops/ops.h"
#include "support/rig.h"
#include "support/trial.h"

// Each value, then its bits in f16 and in bf16.
static const struct {
    float value;
    uint16_t bits[2];
} roundings[] = {
    {1, {0x3c00, 0x3f80}},
    {-2.5F, {0xc100, 0xc020}},
    {0x1.002p0F, {0x3c00, 0x3f80}}, // Ties go to even, down
    {0x1.006p0F, {0x3c02, 0x3f80}}, // and up.
    {0x1.01p0F, {0x3c04, 0x3f80}},
    {0x1.03p0F, {0x3c0c, 0x3f82}},
    {0x1.002002p0F, {0x3c01, 0x3f80}}, // Toward zero would go down.
    {65519, {0x7bff, 0x4780}},
    {65520, {0x7c00, 0x4780}}, // Toward zero would hide this overflow.
    {-1e10F, {0xfc00, 0xd015}},
    {INFINITY, {0x7c00, 0x7f80}},
    {0x1p-14F, {0x0400, 0x3880}},
    {0x1.ffcp-15F, {0x0400, 0x3880}},
    {-0x1.4p-20F, {0x8014, 0xb5a0}}, // Subnormal in f16.
    {0x1.8p-24F, {0x0002, 0x33c0}},
    {0x1p-25F, {0x0000, 0x3300}},
};

enum { COUNT = COUNT_OF(roundings) };

static void the_host_rounds_to_nearest_even(void **state)
{
    (void)state;
    for (precision format = PRECISION_F16; format < PRECISION_COUNT; format++) {
        uint16_t bits;
        for (size_t i = 0; i < COUNT; i++) {
            narrow_floats(&roundings[i].value, 1, format, &bits);
            assert_int_equal(bits, roundings[i].bits[format - PRECISION_F16]);
        }
        narrow_floats(&(float){bits_float(0x7fffffff)}, 1, format, &bits);
        assert_int_equal(bits, 0x7fff);
    }
}

static float widened(uint16_t bits, precision format)
{
    if (format == PRECISION_BF16)
        return bits_float((uint32_t)bits << 16);
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31 ? INFINITY
                                      : ldexpf((float)(exponent ? fraction + 1024 : fraction),
                                               MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

// The last quad is NVIDIA's NaN, which rounding on the bits could carry into the sign.
static void check_conversions(fixture *fx, precision format)
{
    fx->target.precision = format;
    uint32_t words[COUNT + 4];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i < COUNT ? float_bits(roundings[i].value) : 0x7fffffff;
    rig r;
    rig_open(&r, fx, (step_spec){0});
    tensor *x = rig_words(&r, words, COUNT_OF(words));
    const gpu_span storage = rig_words(&r, words, COUNT_OF(words))->storage;
    tensor *narrow = op_copy_to(r.graph, x, graph_narrow_external(r.graph, x->shape, storage));
    const gpu_span back = rig_output(&r, narrow);
    rig_run(&r);

    uint16_t bits[COUNT];
    ASSERT_OK(gpu_read(gpu_subspan(storage, 0, sizeof bits), bits, &err));
    const float *values = rig_read(&r, back, x->shape);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(bits[i], roundings[i].bits[format - PRECISION_F16]);
        assert_int_equal(float_bits(values[i]), float_bits(widened(bits[i], format)));
    }
    assert_true(isnan(values[COUNT]));
    rig_close(&r);
}

static void kernels_round_alike_with_and_without_the_driver_s_help(void **state)
{
    fixture *fx = *state;
    check_conversions(fx, PRECISION_BF16);
    check_conversions(fx, PRECISION_F16);
    fx->target.device.half = (gpu_half_modes){0};
    check_conversions(fx, PRECISION_F16);
}

static bool is_named(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static void assert_formats(const launch *what)
{
    const char *kernel = what->shader.name;
    const bool multiplies = is_named(kernel, "matmul") || is_named(kernel, "attention");
    EACH_OPERAND (o, what) {
        if (what->shader.spirv || is_choice(o->name, "stats|weight|losses") ||
            (is_named(kernel, "norm") && !strcmp(o->name, "x")))
            assert_false(is_narrow(o->window));
        else if (multiplies && is_choice(o->name, "a|b|q|k|v|dy"))
            assert_true(is_narrow(o->window));
    }
}

// The stream is what the norms read.
static void operands_are_narrow_and_the_stream_and_plugins_are_not(void **state)
{
    fixture *fx = *state;
    static const char *const cases[] = {"standard-pre", "standard-post", "simplified-sas",
                                        "deep-narrow-rope"};
    fx->target.precision = PRECISION_F16;
    target_force_core(&fx->target);
    ARRAY_EACH (name, cases, COUNT_OF(cases)) {
        trial s;
        open_case(&s, fx, *name, 0);
        ASSERT_OK(batch_plan_outline(&s.model,
                                     (plan_options){.shape = s.tokens.shape, .gradients = true},
                                     &s.batch_plan, &err));
        size_t casts = 0;
        LIST_EACH (what, s.batch_plan.plan.schedule.launches) {
            assert_formats(what);
            casts += is_named(what->shader.name, "map") && what->epilogue->step_count == 0;
        }
        if (is_named(*name, "standard"))
            assert_int_equal(casts, 0);
        close_case(&s);
    }
}

static void assert_copy_follows_weights(trial *s, fixture *fx)
{
    LIST_EACH (each, s->model.layout.banks) {
        const size_t count = (size_t)each->rows * BANK_COLS;
        float *weights = test_alloc(fx, count, sizeof *weights);
        uint16_t *got = test_alloc(fx, count, sizeof *got),
                 *want = test_alloc(fx, count, sizeof *want);
        ASSERT_OK(
            gpu_read(s->model.buffers[WEIGHTS][each - s->model.layout.banks.items], weights, &err));
        ASSERT_OK(gpu_read(s->model.buffers[NARROW_WEIGHTS][each - s->model.layout.banks.items],
                           got, &err));
        narrow_floats(weights, count, fx->target.precision, want);
        assert_memory_equal(got, want, count * sizeof *got);
    }
}

static void both_formats_train_and_decode(void **state)
{
    fixture *fx = *state;
    for (precision format = PRECISION_F16; format < PRECISION_COUNT; format++) {
        const char *name = format == PRECISION_F16 ? "simplified-sas-p" : "standard-pre";
        fx->target.precision = format;
        trial s;
        open_case(&s, fx, name, 0);
        assert_copy_follows_weights(&s, fx);
        assert_pass_matches(&s, name);
        assert_decoding_matches(&s, fx, name);
        train(&s, 0);
        assert_adamw_losses(&s, name);
        assert_copy_follows_weights(&s, fx);
        close_case(&s);
    }
}

static void an_encoder_s_keys_are_kept_narrow_for_decoding(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    trial s;
    open_case(&s, fx, "seq2seq", 0);
    assert_decoding_matches(&s, fx, "seq2seq");
    close_case(&s);
}

static void tiny_bindings_change_nothing(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    fx->target.device.max_binding = 4 * KIB;
    trial s;
    open_case(&s, fx, "simplified-sas-p", 0);
    assert_pass_matches(&s, "simplified-sas-p");
    close_case(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_host_rounds_to_nearest_even),
        DEVICE_TEST(kernels_round_alike_with_and_without_the_driver_s_help),
        DEVICE_TEST(operands_are_narrow_and_the_stream_and_plugins_are_not),
        DEVICE_TEST(both_formats_train_and_decode),
        DEVICE_TEST(an_encoder_s_keys_are_kept_narrow_for_decoding),
        DEVICE_TEST(tiny_bindings_change_nothing),
    };
    return RUN_DEVICE_TESTS(tests);
}
