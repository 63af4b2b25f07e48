// What `tfvk bench` records. Nothing here depends on how long anything takes.
#include "support/command.h"

#define QUICK "bench --d-model 32 --context 16 --heads 4 --batch 8 --rounds 6 %s "

static double sum_at(const json_t *list, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        sum += number_at(json_array_get(list, i), key);
    return sum;
}

static void a_result_has_samples_kernels_and_ceilings_that_add_up(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results(QUICK "--layers 2 --block standard --out '%s' --trace '%s'", device_flag(),
                     scratch_file("a.json").text, scratch_file("trace.json").text);
    assert_int_equal(json_array_size(results), 2);
    for (size_t i = 0; i < 2; i++) {
        const json_t *r = json_array_get(results, i);
        assert_string_equal(json_text_at(r, "status"), "ok");
        assert_string_equal(json_text_at(r, "mode"), i ? "infer" : "train");
        assert_int_equal(json_array_size(value_at(r, "step_seconds")), 6);
        assert_near("tokens",
                    number_at(r, "tokens_per_second") * number_at(r, "median_step_seconds"), 128,
                    1e-9);
        assert_near("speedup", number_at(r, "speedup"), 1, 0);
        assert_near("kernels", sum_at(value_at(r, "kernels"), "share"), 1, 1e-9);
        assert_near("parts", sum_at(value_at(r, "parts"), "flops"),
                    128 * number_at(r, "flops_per_token"), 1e-3);
        assert_true(number_at(r, "ceilings.flops_per_second") > 0 &&
                    number_at(r, "ceilings.bytes_per_second") > 0);
    }
    // Twice the weights of the products, and two halves of a square of scores in each layer.
    assert_int_equal(number_at(results, "1.flops_per_token"),
                     2 * (2 * 12 * 32 * 32 + 256 * 32) + 2 * 2 * 16 * 32);
    assert_int_equal(number_at(results, "0.parameters_by_part.ffn"), 2 * (8 * 32 * 32 + 5 * 32));
    assert_int_equal(number_at(results, "0.workload.changes.d_model"), 32);

    json_t *trace;
    ASSERT_OK(json_read_file(scratch_file("trace.json").text, &trace, &err));
    size_t i, kernels = 0;
    const json_t *event;
    json_array_foreach (value_at(trace, "traceEvents"), i, event)
        kernels +=
            number_at(event, "pid") == 1 && json_object_get(value_at(event, "args"), "flops");
    assert_int_equal(kernels, sum_at(value_at(results, "0.kernels"), "launches"));
    json_decref(trace);
    assert_contains(tfvk("report '%s'", scratch_file("a.json").text).out, "Inference in f32");
}

static void a_refusal_gets_a_status_and_lists_share_a_workload(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results(QUICK "--mode infer --layers 1,2 --block standard --block simplified:d_head=4",
                     device_flag());
    assert_string_equal(json_text_at(value_at(results, "1"), "status"), "unsupported");
    assert_contains(json_text_at(value_at(results, "1"), "cause"), "must equal d_model");
    assert_true(json_is_null(value_at(results, "1.speedup")) &&
                json_is_null(value_at(results, "1.tokens_per_second")));
    assert_int_equal(number_at(results, "2.varied.layers"), 2);
    assert_true(json_equal(value_at(results, "0.workload"), value_at(results, "2.workload")));
    assert_string_equal(json_text_at(value_at(results, "2"), "speedup_conclusion"), "baseline");
    assert_string_not_equal(json_text_at(value_at(results, "2"), "settings_speedup_conclusion"),
                            "baseline");
}

static void a_nan_is_not_timed_and_the_others_are(void **state)
{
    (void)state;
    const outcome result = tfvk(
        QUICK "--mode infer --layers 2 --block '%s:fault=overflow' --block standard --out '%s'",
        device_flag(), built_file("tests/plugins/faulty" LIBRARY_SUFFIX).text,
        scratch_file("nan.json").text);
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "Not timed, and in no ratio");
    const json_t *results = tfvk_results("report '%s'", scratch_file("nan.json").text);
    assert_string_equal(json_text_at(value_at(results, "0"), "status"), "wrong");
    assert_true(number_at(results, "1.tokens_per_second") > 0 &&
                json_is_null(value_at(results, "1.speedup")));
}

static void a_decoding_step_is_one_token_for_each_row(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results(QUICK "--mode decode --layers 2 --block simplified", device_flag());
    assert_near("tokens",
                number_at(results, "0.tokens_per_second") *
                    number_at(results, "0.median_step_seconds"),
                8, 1e-9);
}

static void mistakes_are_told_before_the_work(void **state)
{
    (void)state;
    assert_tfvk_fails(2, "--out: cannot write", "bench --out /nonexistent/a.json");
    assert_tfvk_fails(2, "--mode: 'fast' is not one of", "bench --mode train,fast");
    assert_tfvk_fails(2, "--rounds", "bench --rounds 2");
}

static void utilization_counts_the_model_s_work_once(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results(QUICK "--layers 2 --block standard --recompute", device_flag());
    const double forward = number_at(results, "1.flops_per_token");
    assert_int_equal(number_at(results, "0.model_flops_per_token"), 3 * forward);
    assert_true(number_at(results, "0.flops_per_token") > 3.5 * forward);
    assert_near("the utilization", number_at(results, "0.utilization"),
                3 * forward * number_at(results, "0.tokens_per_second") /
                    number_at(results, "0.ceilings.flops_per_second"),
                1e-9);
    JSON_EACH (kernel, value_at(results, "0.kernels"))
        assert_int_equal(json_is_true(value_at(kernel, "above_ceiling")),
                         number_at(kernel, "arithmetic_share") > 1 ||
                             number_at(kernel, "bandwidth_share") > 1);
}

static void the_suite_is_fixed_and_its_file_says_where_it_came_from(void **state)
{
    (void)state;
    const path out = scratch_file("suite.json");
    const outcome run =
        tfvk("bench --suite --rounds 6 --label 'My card' --out '%s' %s", out.text, device_flag());
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "| precision | head | train standard | train simplified | train "
                             "deep-narrow | decode standard |");
    assert_contains(run.out, "\n| f32 | 128 | ");
    assert_string_equal(run.out + strlen(run.out) - 2, "|\n");

    json_t *file;
    ASSERT_OK(json_read_file(out.text, &file, &err));
    assert_int_equal(json_array_size(value_at(file, "results")), 3 * 3 * 2 * 2);
    JSON_EACH (result, value_at(file, "results"))
        if (strcmp(json_text_at(result, "status"), "ok") != 0)
            assert_contains(run.out, json_text_at(result, "cause"));
    assert_contains(json_text_at(file, "command_line"),
                    "tfvk bench --suite --rounds 6 --label 'My card' --out suite.json");
    assert_int_equal(strlen(json_text_at(file, "date")), strlen("2000-01-01T00:00:00Z"));
    assert_true(number_at(file, "system.threads") >= 1 &&
                json_is_string(value_at(file, "system.os")));
    assert_int_equal(json_string_length(value_at(file, "results.0.device.uuid")), 36);
    assert_string_equal(json_string_value(value_at(file, "results.35.label")), "My card");
    assert_non_null(value_at(file, "commit"));
    json_decref(file);
    assert_tfvk_fails(2, "--layers cannot be used with --suite", "bench --suite --layers 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_has_samples_kernels_and_ceilings_that_add_up),
        cmocka_unit_test(a_refusal_gets_a_status_and_lists_share_a_workload),
        cmocka_unit_test(a_nan_is_not_timed_and_the_others_are),
        cmocka_unit_test(a_decoding_step_is_one_token_for_each_row),
        cmocka_unit_test(mistakes_are_told_before_the_work),
        cmocka_unit_test(utilization_counts_the_model_s_work_once),
        cmocka_unit_test(the_suite_is_fixed_and_its_file_says_where_it_came_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
