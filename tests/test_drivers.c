// Other people's drivers, as tests/layer makes the first device here play them.
#include "gpu/gpu.h"
#include "support/parity.h"
#include "support/runs.h"

#define QUICK_BENCH "bench --preset check --layers 1 --mode infer --rounds 6 --block standard "

// A message from the validation layer lands on standard output, and spoils the JSON.
static void assert_parity(const char *wishes, const char *name, precision used)
{
    print_message("%s\n", wishes);
    pretend(wishes, true);
    const path dump = scratch_file("dump.safetensors");
    tfvk_results("run --model '%s' --tokens '%s' --dump '%s' --precision %s",
                 parity_file(name, "").text, parity_file(name, "tokens.safetensors").text,
                 dump.text, choice_name(PRECISION_NAMES, used).text);
    assert_dump_matches(dump.text, name, used, true);
}

static void the_least_that_vulkan_allows_gives_the_right_result(void **state)
{
    (void)state;
    assert_parity("devices=amd shared=16384 invocations=128 no-subgroups no-float16 no-int64 "
                  "no-addresses no-size-control no-matrices",
                  "simplified-sas-p", PRECISION_F32);
    assert_parity("devices=intel shared=16384 invocations=128 no-float16", "standard-pre",
                  PRECISION_F16);
    assert_parity("devices=nvidia binding=8192 allocation=16384", "standard-pre", PRECISION_F32);
    pretend("buffers=4", false);
    assert_tfvk_fails(1, "binds fewer than 12 storage buffers", "run");
}

static void each_optional_feature_can_be_missing(void **state)
{
    (void)state;
    static const char *const wishes[] = {"no-float16",   "no-int64",        "no-addresses",
                                         "no-subgroups", "no-size-control", "no-matrices"};
    for (size_t i = 0; i < COUNT_OF(wishes); i++)
        assert_parity(wishes[i], "standard-pre", PRECISION_F32);
    pretend("no-subgroups", false);
    assert_tfvk_fails(2, "cannot run on", "run --variant matmul=shuffle");
    pretend("buffer=4096", false);
    assert_tfvk_fails(1, "allocates at most 4.0 KiB", "run --preset check");
}

static void a_plugin_s_kernels_are_cut_by_rows_or_refused_by_the_limit(void **state)
{
    (void)state;
    const path run = path_format("run --preset check --batch 7 --steps 2 --block '%s'",
                                 built_file("lib/tfvk/examples/short-conv" LIBRARY_SUFFIX).text);
    pretend("", false);
    const double whole = number_at(tfvk_results("%s", run.text), "0.loss_last");
    pretend("binding=12288", false);
    assert_near("the loss", number_at(tfvk_results("%s", run.text), "0.loss_last"), whole, 1e-5);
    pretend("invocations=64", false);
    assert_tfvk_fails(2, "its workgroups have 128 threads", "%s", run.text);
    pretend("height=0", false);
    assert_tfvk_fails(2, "its local_size_y is 1", "%s", run.text);
}

static void weights_lie_in_a_card_s_own_memory_and_a_batch_that_fits_is_named(void **state)
{
    (void)state;
    pretend("devices=amd heaps=30000000", false);
    tfvk_results("run --model '%s' --steps 1 --batch 2", parity_file("standard-pre", "").text);
    assert_tfvk_fails(1, "has 28.6 MiB; --batch 8 would fit", "run --preset tiny --batch 32");
    // It needs more than the smaller of the card's two heaps.
    assert_true(number_at(tfvk_results("run --preset tiny --batch 8 --steps 1"),
                          "0.peak_device_bytes") > 15e6);
    assert_tfvk_fails(1, "a step needs about", "run --preset tiny --batch 128");
    assert_tfvk_fails(1, "; with --recompute this batch would fit", "run --preset tiny --batch 16");
    pretend("devices=amd heaps=30000000 others=10000000", false);
    assert_tfvk_fails(1, "has 19.1 MiB free of 28.6 MiB", "run --preset tiny --batch 8");
    pretend("devices=intel heaps=30000000", false);
    assert_int_equal(number_at(tfvk_results("devices"), "0.memory_bytes"), 45000000 + GIB);
}

static const char *chosen_device(const char *flags)
{
    return json_string_value(value_at(tfvk_results("run --model '%s' --steps 1 --mode infer %s",
                                                   parity_file("standard-pre", "").text, flags),
                                      "0.device.name"));
}

static void the_best_device_is_taken_in_any_order_and_each_can_be_named(void **state)
{
    (void)state;
    static const char *const orders[] = {"software,intel,nvidia", "nvidia,software,intel",
                                         "ancient,intel,nvidia,software"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        pretend(path_format("no-matrices devices=%s", orders[i]).text, false);
        assert_string_equal(chosen_device(""), "pretended nvidia");
    }
    assert_string_equal(chosen_device("--device Intel"), "pretended intel");
    assert_tfvk_fails(1, "older than Vulkan 1.2", "run --device 0");

    // The same card twice, as under two drivers.
    pretend("no-matrices devices=amd,ancient,amd,intel", false);
    const outcome all = tfvk(QUICK_BENCH "--device all");
    assert_int_equal(all.status, 0);
    assert_contains(all.err, "left out pretended ancient");
    assert_contains(all.out, "pretended amd #2");
    assert_contains(all.out, "against the first device");
}

static void a_card_under_two_drivers_is_known_and_imitated_matrices_are_not_used(void **state)
{
    (void)state;
    pretend("no-matrices devices=amd,amd,amdvlk", false);
    const json_t *results = tfvk_results("devices");
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(json_is_true(value_at(json_array_get(results, i), "duplicate")), i == 2);
    pretend("devices=amdvlk", false);
    assert_tfvk_fails(2, "it needs cooperative matrices",
                      "run --precision f16 --variant matmul=cooperative");
}

static void a_misreported_subgroup_size_costs_variants_and_no_result(void **state)
{
    (void)state;
    pretend("no-size-control subgroup=32", false);
    const double wanted =
        number_at(tfvk_results("run --model '%s' --steps 1", parity_file("standard-pre", "").text),
                  "0.loss_last");
    pretend("no-size-control subgroup=16", false);
    const outcome run = tfvk("run --model '%s' --steps 1", parity_file("standard-pre", "").text);
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "warning: left out attention=shuffle f32, which failed its check");
    assert_contains(run.out, text_format("%.4f", wanted).text);
}

static void a_variant_that_loses_a_gpu_twice_is_left_out(void **state)
{
    (void)state;
    set_command_environment(
        path_format("TFVK_CACHE_DIR='%s'", scratch_file("twice-cache").text).text);
    outcome run = {.status = 1, .err = ""};
    for (int submission = 1; run.status != 0 && !strstr(run.err, "left out"); submission++) {
        pretend(path_format("devices=amd lose=%d", 3 * submission).text, false);
        run = tfvk("run --preset check --layers 1 --steps 1 --mode infer");
    }
    assert_contains(run.err, "ended while it was tried");
    pretend("devices=amd", false);
    assert_int_equal(tfvk("run --preset check --layers 1 --steps 1 --mode infer").status, 0);
    set_command_environment("");
}

// On a software device, wherever among the checks it happens, the next run finds every variant
// sound.
static void a_lost_device_is_no_verdict(void **state)
{
    (void)state;
    size_t lost_in_checks = 0;
    set_command_environment(
        path_format("TFVK_CACHE_DIR='%s'", scratch_file("lost-cache").text).text);
    for (int submission = 1;; submission++) {
        pretend(path_format("lose=%d", 3 * submission).text, false);
        const outcome run = tfvk("run --preset check --layers 1 --steps 1 --mode infer");
        assert_null(strstr(run.err, "left out"));
        lost_in_checks += strstr(run.err, "checking") != NULL;
        if (run.status == 0)
            break;
        assert_contains(run.err, "the device was lost");
    }
    assert_true(lost_in_checks > 3);
    set_command_environment("");
}

static void a_card_that_windows_lists_again_is_used_under_its_native_driver(void **state)
{
    (void)state;
    pretend("windows no-matrices devices=dozen,amd,amd,nvidia", false);
    const json_t *results = tfvk_results("devices");
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(json_is_true(value_at(json_array_get(results, i), "duplicate")),
                         i % 2 == 0);
    assert_near("the default", number_at(tfvk_results("run --dry-run"), "0.device.index"), 1, 0);
}

static void no_time_is_taken_across_submissions(void **state)
{
    (void)state;
    pretend("wrapping restarting", false);
    gpu *device;
    gpu_span span;
    gpu_program *program;
    double seconds[3];
    ASSERT_OK(gpu_open(&(gpu_options){0}, &device, &err));
    ASSERT_OK(gpu_buffer_create(device, GPU_ALIGNMENT, GPU_ON_DEVICE, &span, &err));
    const gpu_command fill = {.kind = GPU_FILL, .spans = {span}},
                      commands[] = {
                          fill, {.kind = GPU_FILL, .spans = {span}, .new_submission = true}, fill};
    ASSERT_OK(gpu_program_create(device, commands, COUNT_OF(commands), true, &program, &err));
    ASSERT_OK(gpu_run(program, &err));
    ASSERT_OK(gpu_program_times(program, seconds, &err));
    ARRAY_EACH (each, seconds, COUNT_OF(seconds))
        assert_near("a command's time", *each, 1e-6, 1e-12);
    gpu_program_destroy(program);
    gpu_buffer_destroy(span.buffer);
    gpu_close(device);
}

static void timestamps_may_wrap_or_be_absent(void **state)
{
    (void)state;
    pretend("wrapping", false);
    size_t i;
    const json_t *kernel, *results = tfvk_results(QUICK_BENCH);
    json_array_foreach (value_at(results, "0.kernels"), i, kernel)
        assert_near("a kernel's time", number_at(kernel, "seconds"),
                    1e-6 * number_at(kernel, "launches"), 1e-12);
    pretend("no-timestamps", true);
    assert_contains(tfvk(QUICK_BENCH).out, "kernels were timed on the host");
}

static void models_that_do_not_fit_together_run_in_heats(void **state)
{
    (void)state;
    pretend("no-matrices devices=amd heaps=200000", false);
    const json_t *results = tfvk_results(QUICK_BENCH "--block standard --block standard:layers=9");
    assert_true(number_at(results, "1.heat") != number_at(results, "0.heat") &&
                number_at(results, "1.speedup") > 0);
    assert_string_equal(json_string_value(value_at(results, "2.status")), "unsupported");
}

static void a_lost_device_ends_the_run_and_its_checkpoint_resumes(void **state)
{
    (void)state;
    const path out = scratch_file("lost");
    pretend("lose=500", false);
    assert_tfvk_fails(1, "the device was lost",
                      "train " SMALL_MODEL
                      "--steps 40 --save-every 5 --data '%s' --out '%s' --json",
                      text_folder().text, out.text);
    pretend("lose=300", false);
    assert_tfvk_fails(1, "the device was lost", "tune " SMALL_MODEL "--json");
    pretend("", false);
    assert_int_equal(number_at(tfvk_results("train --resume --out '%s'", out.text), "0.steps"), 40);
}

static tfvk_status take_a_step(tfvk_device *device, double *loss, tfvk_error *err)
{
    static const uint32_t ids[] = {1, 2, 3};
    tfvk_model *model;
    tfvk_step_result result = {.struct_size = sizeof result};
    tfvk_status status = tfvk_model_create(
        device,
        TFVK_MODEL(.block = "standard:layers=1,bias=false,positions=rope", .preset = "check"),
        &model, err);
    if (status == TFVK_OK)
        status = tfvk_model_step(model,
                                 TFVK_BATCH(.rows = 1, .length = 2, .ids = ids, .targets = ids + 1),
                                 &(tfvk_adamw)TFVK_ADAMW_DEFAULTS, err);
    if (status == TFVK_OK)
        status = tfvk_model_wait(model, &result, err);
    *loss = result.loss;
    tfvk_model_destroy(model);
    return status;
}

// The layer ends the process if anything is left when the device closes.
static void each_allocation_can_fail_with_a_clean_error_and_no_leak(void **state)
{
    (void)state;
    enum { ENOUGH_SUCCESSES = 3 };
    tfvk_device *device = NULL;
    tfvk_error refusal;
    int index = 0;
    set_variable("TFVK_CACHE_DIR", built_file("tests/cache").text);
    while (!device) {
        pretend(path_format("fail=%d", ++index).text, false);
        if (tfvk_device_open(NULL, &device, &refusal) != TFVK_OK)
            assert_contains(refusal.message, "out of host memory");
    }

    double wanted, loss;
    pretend("", false);
    ASSERT_OK(take_a_step(device, &wanted, &err));
    for (int successes = index = 0; successes < ENOUGH_SUCCESSES;) {
        pretend(path_format("fail=%d", ++index).text, false);
        const tfvk_status status = take_a_step(device, &loss, &refusal);
        successes = status == TFVK_OK ? successes + 1 : 0;
        assert_true(status == TFVK_OK ? loss == wanted : status == TFVK_ERR_MEMORY);
    }
    assert_true(index > 50);
    tfvk_device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_that_vulkan_allows_gives_the_right_result),
        cmocka_unit_test(each_optional_feature_can_be_missing),
        cmocka_unit_test(a_plugin_s_kernels_are_cut_by_rows_or_refused_by_the_limit),
        cmocka_unit_test(weights_lie_in_a_card_s_own_memory_and_a_batch_that_fits_is_named),
        cmocka_unit_test(the_best_device_is_taken_in_any_order_and_each_can_be_named),
        cmocka_unit_test(a_card_under_two_drivers_is_known_and_imitated_matrices_are_not_used),
        cmocka_unit_test(a_misreported_subgroup_size_costs_variants_and_no_result),
        cmocka_unit_test(a_lost_device_is_no_verdict),
        cmocka_unit_test(a_variant_that_loses_a_gpu_twice_is_left_out),
        cmocka_unit_test(a_card_that_windows_lists_again_is_used_under_its_native_driver),
        cmocka_unit_test(no_time_is_taken_across_submissions),
        cmocka_unit_test(timestamps_may_wrap_or_be_absent),
        cmocka_unit_test(models_that_do_not_fit_together_run_in_heats),
        cmocka_unit_test(a_lost_device_ends_the_run_and_its_checkpoint_resumes),
        cmocka_unit_test(each_allocation_can_fail_with_a_clean_error_and_no_leak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
