#include "bench/tuner.h"
#include "checkpoint/checkpoint.h"
#include "compiler/codegen/tuning.h"
#include "compiler/plan/first_use.h"
#include "support/command.h"
#include "support/fixture.h"

// With no biases, every product has one of few ends, which keeps the compiling short.
#define MODEL                                                                                      \
    "--d-model 24 --heads 3 --d-ff 48 --layers 1 --context 19 --vocab 37 --batch 2 --bias false "  \
    "--activation relu"

static bool uses_variant(const char *name, const char *variant_name)
{
    size_t i;
    json_t *kernel;
    json_t *kernels = tfvk_results("kernels " MODEL " %s", device_flag());
    json_array_foreach (kernels, i, kernel)
        if (!strcmp(json_string_value(value_at(kernel, "name")), name) &&
            !strcmp(json_string_value(value_at(kernel, "variant")), variant_name))
            return true;
    return false;
}

static void use_own_cache(void)
{
    set_variable("TFVK_CACHE_DIR", scratch_file("cache").text);
    set_command_environment(path_format("TFVK_CACHE_DIR='%s'", scratch_file("cache").text).text);
}

static void tuning_keeps_the_results_and_is_remembered(void **state)
{
    fixture *fx = *state;
    use_own_cache();
    const double before =
        number_at(tfvk_results("run " MODEL " --steps 3 %s", device_flag()), "0.loss_last");
    const json_t *results = tfvk_results("tune " MODEL " %s", device_flag());
    assert_int_equal(json_array_size(value_at(results, "0.rejected")), 0);
    size_t i;
    json_t *each;
    tuning_load(&fx->target, &fx->memory);
    json_array_foreach (value_at(results, "0.choices"), i, each) {
        const choice *kept = target_tuned(&fx->target, json_text_at(each, "problem"));
        assert_non_null(kept);
        assert_contains(json_text_at(each, "variant"), kept->method.variant->name);
    }
    assert_true(i > 10 && fx->target.tuned.count == i);
    assert_near("the loss",
                number_at(tfvk_results("run " MODEL " --steps 3 %s", device_flag()), "0.loss_last"),
                before, 1e-4);
}

static void a_stale_or_damaged_cache_is_ignored(void **state)
{
    fixture *fx = *state;
    use_own_cache();
    const choice odd = {.problem = {"matmul f32 38x72x24 nn"},
                        .method = {CHOICE_MATMUL, variant_named(CHOICE_MATMUL, "vector")}};
    ASSERT_OK(tuning_set(&fx->target, &fx->memory, &odd, &err));
    ASSERT_OK(tuning_save(&fx->target, &err));
    assert_true(uses_variant("matmul_vector", "vector"));

    const path file = tuning_file(&fx->target.device);
    json_t *saved;
    ASSERT_OK(json_read_file(file.text, &saved, &err));
    json_object_set_new(value_at(saved, "for"), "tfvk", json_string("0.0.1"));
    ASSERT_OK(json_write_file(file.text, saved, &err));
    json_decref(saved);
    assert_false(uses_variant("matmul_vector", "vector"));

    static const char junk[] = "{\"choices\": [1, 2";
    ASSERT_OK(file_write(file.text, (bytes){(const uint8_t *)junk, sizeof junk}, &err));
    ASSERT_OK(file_write(gpu_cache_file(&fx->target.device, "pipelines", "bin").text,
                         (bytes){(const uint8_t *)junk, sizeof junk}, &err));
    assert_false(uses_variant("matmul_vector", "vector"));
    assert_int_equal(tfvk("run " MODEL " --steps 1 %s", device_flag()).status, 0);
}

// Told the wrong subgroup size, the shuffle kernels compute nonsense, as on a faulty driver.
static void a_variant_with_wrong_results_is_thrown_out(void **state)
{
    fixture *fx = *state;
    catalog blocks = {0};
    checkpoint saved;
    ASSERT_OK(catalog_scan_usual_places(&blocks, &err));
    ASSERT_OK(checkpoint_open(parity_file("standard-parallel", "").text, NULL, &blocks, NULL,
                              &saved, &err));
    fx->target.device.subgroup_size = fx->target.device.subgroup_size == 16 ? 8 : 16;
    fx->target.forced[CHOICE_MATMUL] = variant_named(CHOICE_MATMUL, "tiled-32");

    first_use known = {.file = scratch_file("checks.json")};
    tuned_problems problems;
    ASSERT_OK(first_use_open(&fx->target, &known, &err));
    ASSERT_OK(tune(&(tuner_job){.blueprint = &saved.blueprint,
                                .device = fx->device,
                                .target = &fx->target,
                                .shape = {.rows = 2, .length = saved.blueprint.settings.context},
                                .thorough = true,
                                .memory = &fx->memory},
                   &problems, &err));
    assert_false(variant_runs(variant_named(CHOICE_ATTENTION, "shuffle"), &fx->target));
    size_t attentions = 0;
    LIST_EACH (chosen, fx->target.tuned)
        attentions += chosen->method.variant == variant_named(CHOICE_ATTENTION, "tiled");
    assert_int_equal(attentions, 3);
    first_use_close(&known);
    checkpoint_close(&saved);
    catalog_close(&blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(tuning_keeps_the_results_and_is_remembered),
        DEVICE_TEST(a_stale_or_damaged_cache_is_ignored),
        DEVICE_TEST(a_variant_with_wrong_results_is_thrown_out),
    };
    return RUN_DEVICE_TESTS(tests);
}
