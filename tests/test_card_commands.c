// Commands with no choice of precision or kernels, on emulated cards. The linker sends the
// library's calls of NAME to __wrap_NAME here.
#include "compiler/codegen/compile.h"
#include "compiler/plan/first_use.h"
#include "support/cards.h"
#include "support/in_process.h"
#include "support/runs.h"

static struct {
    const gpu_matrices *matrix; // NULL for the device as it is.
    size_t matrix_products, matrix_attentions;
    arena memory;
} world;

static const gpu_matrices with_bf16 = {.m = 16, .n = 16, .k = 16, .lanes = 32, .bfloat16 = true},
                          with_f16 = {.m = 16, .n = 16, .k = 16, .lanes = 32}, with_none = {0};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const gpu_info *__real_gpu_describe(const gpu *device);
tfvk_status __real_first_use_open(target *t, first_use *known, tfvk_error *err);
tfvk_status __real_compile_launches(gpu *device, const launch_list *launches,
                                    const gpu_pipeline **pipelines, tfvk_error *err);

const gpu_info *__wrap_gpu_describe(const gpu *device)
{
    static gpu_info played;
    if (!world.matrix)
        return __real_gpu_describe(device);
    played = *__real_gpu_describe(device);
    played.type = GPU_DISCRETE;
    played.matrix = *world.matrix;
    played.matrix.max_threads = played.matrix.m ? played.max_invocations : 0;
    played.unused_matrices = played.unused_bfloat16 = false;
    return &played;
}

tfvk_status __wrap_first_use_open(target *t, first_use *known, tfvk_error *err)
{
    t->emulated_matrices = read_emulation(&world.memory, "matrices.glsl");
    return __real_first_use_open(t, known, err);
}

// Samples come a few launches at a time, so only whole steps count.
tfvk_status __wrap_compile_launches(gpu *device, const launch_list *launches,
                                    const gpu_pipeline **pipelines, tfvk_error *err)
{
    LIST_EACH (what, *launches) {
        if (what->uses_matrices && launches->count > 30)
            ++*(what->method.kind == CHOICE_MATMUL ? &world.matrix_products
                                                   : &world.matrix_attentions);
    }
    return __real_compile_launches(device, launches, pipelines, err);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void play(const gpu_matrices *matrix)
{
    world.matrix = matrix;
    world.matrix_products = world.matrix_attentions = 0;
    set_variable("TFVK_CACHE_DIR", built_file("tests/cache/cards").text);
}

static void assert_precision(const json_t *results, const char *wanted)
{
    assert_string_equal(json_string_value(value_at(results, "0.precision")), wanted);
}

static void auto_takes_what_the_matrix_units_have(void **state)
{
    (void)state;
    static const struct {
        const gpu_matrices *matrix;
        const char *precision;
    } cases[] = {{&with_bf16, "bf16"}, {&with_f16, "f16"}, {&with_none, "f32"}, {NULL, "f32"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        play(cases[i].matrix);
        assert_precision(run_in_process("run --block simplified --dry-run"), cases[i].precision);
    }
}

// Only the sizes are given, since emulation is slow.
static void the_simplified_block_learns_text_on_the_matrix_kernels(void **state)
{
    (void)state;
    const path run =
        path_format("run --block simplified --data %s --d-model 64 --layers 2 --heads 2 "
                    "--context 64 --batch 4",
                    built_file("tests/text.md").text);
    play(NULL);
    const double exact = number_at(run_in_process("%s", run.text), "0.loss_last");
    assert_int_equal(world.matrix_products, 0);

    play(&with_f16);
    const json_t *results = run_in_process("%s", run.text);
    assert_precision(results, "f16");
    assert_null(strstr(heard.text, "left out"));
    assert_true(world.matrix_products > 20 && world.matrix_attentions >= 6);
    assert_true(number_at(results, "0.loss_last") < number_at(results, "0.loss_first") - 1);
    assert_near("the loss against fp32's", number_at(results, "0.loss_last"), exact, 0.01);
}

#define HUGE_MODEL                                                                                 \
    SMALL_MODEL "--batch 2 --steps 3 --init-std 10 --block simplified:ffn_gain=1e6,norms=first "   \
                "--variant matmul=tiled --variant attention=tiled"

static void a_model_that_overflows_f16_goes_on_in_bf16(void **state)
{
    (void)state;
    play(&with_f16);
    assert_precision(run_in_process("run " HUGE_MODEL), "bf16");
    assert_contains(heard.text, "overflows f16");
    assert_precision(run_in_process("train " HUGE_MODEL " --no-check --data %s --out %s",
                                    text_folder().text, scratch_file("huge").text),
                     "bf16");
    assert_precision(run_in_process("sweep " HUGE_MODEL " --no-check "
                                    "--lr 1e-3 --seeds 1 --data %s --out %s",
                                    text_folder().text, scratch_file("huge-sweep").text),
                     "bf16");
}

static void earlier_work_keeps_its_precision_on_another_card(void **state)
{
    (void)state;
    const path common =
        path_format(SMALL_MODEL "--batch 2 --steps 2 --no-check --data %s", text_folder().text);
    for (int turn = 0; turn < 2; turn++) {
        play(turn ? &with_bf16 : &with_none);
        assert_precision(run_in_process("train %s --out %s%s", common.text,
                                        scratch_file("run").text, turn ? " --resume" : ""),
                         "f32");
        assert_precision(run_in_process("sweep %s --block standard --lr 1e-3 --seeds %d --out %s",
                                        common.text, 1 + turn, scratch_file("sweep").text),
                         "f32");
    }
}

static void a_dump_stays_in_f32(void **state)
{
    (void)state;
    play(&with_bf16);
    assert_precision(run_in_process("run --model %s --tokens %s --dump %s",
                                    parity_file("standard-pre", "").text,
                                    parity_file("standard-pre", "tokens.safetensors").text,
                                    scratch_file("dump.safetensors").text),
                     "f32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_takes_what_the_matrix_units_have),
        cmocka_unit_test(the_simplified_block_learns_text_on_the_matrix_kernels),
        cmocka_unit_test(a_model_that_overflows_f16_goes_on_in_bf16),
        cmocka_unit_test(earlier_work_keeps_its_precision_on_another_card),
        cmocka_unit_test(a_dump_stays_in_f32),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&world.memory);
    return failed != 0;
}
