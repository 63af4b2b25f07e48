// The kernels for VK_NV_cooperative_matrix2. They run with their tile loads emulated, which takes a
// driver that has the rest of that extension, as lavapipe 26 does.
#include "compiler/codegen/source.h"
#include "support/batched.h"
#include "support/cards.h"
#include "support/cases.h"
#include "support/system.h"
#include "support/trial.h"
#include "train/outline.h"

#include <stdlib.h>

// Larger matrices take lavapipe minutes to compile, and it reduces more than 8 rows wrongly.
static void play_tensors(fixture *fx)
{
    target *t = &fx->target;
    const uint32_t lanes = t->device.matrix.lanes;
    t->emulated_tensors = read_emulation(&fx->memory, "tensors.glsl");
    t->precision = PRECISION_F16;
    t->device.type = GPU_DISCRETE;
    t->device.tensors = (gpu_tensors){.grain = 8, .min_threads = lanes, .max_threads = lanes};
    ASSERT_OK(target_force(t, "matmul=tensor:rows=16,cols=16,depth=8", &err));
    ASSERT_OK(target_force(t, "attention=tensor:rows=8,cols=16", &err));
    ASSERT_OK(target_force(t, "loads=storage", &err));
}

static void products_match_in_every_form(void **state)
{
    fixture *fx = *state;
    play_tensors(fx);
    check_forms(fx, 37, 35, 77);
    check_forms(fx, 32, 48, 64); // Whole tiles.
    check_stacked(fx, 3, 35, 18, 41);
    check_form(fx, (product_spec){.rows = 19, .cols = 3, .depth = 7, .b_transposed = true});
    ASSERT_OK(
        target_force(&fx->target, "matmul=tensor:rows=8,cols=16,depth=16,band=2,splits=3", &err));
    assert_int_equal(
        check_form(fx, (product_spec){.rows = 33, .cols = 40, .depth = 301, .a_transposed = true}),
        4); // Two casts, all the parts, and their sum.
}

static void experts_match(void **state)
{
    play_tensors(*state);
    check_experts(*state,
                  (experts_spec){.tokens = 71, .choices = 2, .experts = 5, .in = 19, .out = 37});
}

static void attention_matches(void **state)
{
    fixture *fx = *state;
    play_tensors(fx);
    check_attention(
        fx, (attention_spec){.batch = 2, .length = 32, .heads = 2, .kv_heads = 2, .d_head = 16});
    ASSERT_OK(target_force(&fx->target, "attention=tensor:rows=8,cols=16,splits=2", &err));
    check_attention(fx, (attention_spec){.batch = 2,
                                         .length = 43,
                                         .heads = 4,
                                         .kv_heads = 2,
                                         .d_head = 20,
                                         .step = {.lengths = {43, 1}, .dropout = 0.3}});
}

static void attention_options_match(void **state)
{
    play_tensors(*state);
    check_attention_options(*state);
}

static void steps_match_with_their_epilogues(void **state)
{
    static const char *const cases[] = {"standard-pre", "simplified-sas-p"};
    play_tensors(*state);
    ARRAY_EACH (name, cases, COUNT_OF(cases)) {
        trial s;
        open_case(&s, *state, *name, 0);
        assert_pass_matches(&s, *name);
        close_case(&s);
    }
}

static void assert_valid(const launch *what)
{
    char *source = kernel_source(what);
    assert_non_null(source);
    const path file = write_scratch("tensor.comp", source, strlen(source));
    free(source);
    const path command = path_format(
        "cd '" TOOLCHAIN "' && ./glslang --quiet --target-env vulkan1.3 '%s' -o '%s.spv'"
        " && ./spirv-val --target-env vulkan1.3 '%s.spv'",
        file.text, file.text, file.text);
    assert_int_equal(run_shell(command.text), 0);
}

static size_t validate_step(const fixture *fx, const blueprint *b, uint32_t length)
{
    step_outline step;
    ASSERT_OK(step_outline_create(b, &fx->target, MODE_TRAIN, (muon_options){0},
                                  (batch_shape){.rows = 2, .length = length}, &step, &err));
    size_t count = 0;
    LIST_EACH (what, step.batch_plan.plan.schedule.launches) {
        if (what->in_tiles)
            assert_valid(what);
        count += what->in_tiles;
    }
    step_outline_destroy(&step);
    return count;
}

// No driver here runs the real loads, so they are only compiled.
static void the_real_kernels_are_valid_in_both_formats(void **state)
{
    fixture *fx = *state;
    trial s;
    open_case(&s, fx, "standard-pre", 0.1);
    fx->target.device.matrix.bfloat16 = true;
    fx->target.device.tensors =
        (gpu_tensors){.grain = 32, .min_threads = 128, .max_threads = 256, .bfloat16 = true};
    for (precision format = PRECISION_F16; format <= PRECISION_BF16; format++) {
        fx->target.precision = format;
        ASSERT_OK(target_force(&fx->target, "matmul=tensor", &err));
        ASSERT_OK(target_force(&fx->target, "attention=tensor", &err));
        assert_true(validate_step(fx, &s.saved.blueprint, s.tokens.shape.length) > 20);
    }
    close_case(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_real_kernels_are_valid_in_both_formats),
        DEVICE_TEST(products_match_in_every_form),
        DEVICE_TEST(experts_match),
        DEVICE_TEST(attention_matches),
        DEVICE_TEST(attention_options_match),
        DEVICE_TEST(steps_match_with_their_epilogues),
    };
    return RUN_DEVICE_TESTS(tests);
}
