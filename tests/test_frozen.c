// The two promises of docs/compatibility.md, against what tests/frozen keeps of each release.
#include "support/command.h"

#include <stdio.h>

static path frozen(const char *name)
{
    return built_file(path_format("tests/frozen/%s", name).text);
}

// What the release itself built, where that can run. The loader finds it today's library.
#if defined(__x86_64__) && defined(__linux__)
#define BINARY(released, rebuilt) frozen(released)
#define LOADER                                                                                     \
    path_format("ASAN_OPTIONS=verify_asan_link_order=0 /lib64/ld-linux-x86-64.so.2 "               \
                "--library-path '%s'",                                                             \
                built_file("lib").text)                                                            \
        .text
#else
#define BINARY(released, rebuilt) built_file(rebuilt)
#define LOADER ""
#endif
#define PLUGIN frozen_plugin().text
#define PLUGIN_2 BINARY("0.2/x86_64/frozen.so", "tests/plugins/frozen_2" LIBRARY_SUFFIX).text
#define PLUGIN_3 BINARY("0.3/x86_64/frozen.so", "tests/plugins/frozen_3" LIBRARY_SUFFIX).text
#define STATEFUL BINARY("0.3/x86_64/stateful.so", "tests/plugins/stateful" LIBRARY_SUFFIX).text

static void assert_prints(path program, path arguments, const double *wanted, size_t count)
{
    const char *printed = tfvk("--version && %s '%s' %s >'%s'", LOADER, program.text,
                               arguments.text, scratch_file("out").text)
                              .out;
    ARRAY_EACH (number, wanted, count)
        assert_near("a number", strtod(printed, (char **)&printed), *number, 2e-3);
}

static void its_plugin_passes_every_check(void **state)
{
    (void)state;
    const json_t *results = tfvk_results("check --block '%s' --layers 1 %s", PLUGIN, device_flag());
    assert_string_equal(json_string_value(value_at(results, "0.note")), "2 layers");
    assert_int_equal(json_array_size(value_at(results, "0.checks")), 10);
}

static void its_checkpoint_scores_as_it_did(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("eval --model '%s' --block '%s' --data '%s' %s", frozen("0.1/run/best").text,
                     PLUGIN, frozen("0.1/data.txt").text, device_flag());
    assert_near("the loss", number_at(results, "0.loss"), 2.537292, 1e-4);
}

static void its_kernels_still_see_fp32_among_16_bit_tensors(void **state)
{
    (void)state;
    static const char command[] = "run --model '%s' --block '%s' --data '%s' --steps 5 %s %s";
    const double wanted = number_at(tfvk_results(command, frozen("0.1/run/best").text, PLUGIN,
                                                 frozen("0.1/data.txt").text, "", device_flag()),
                                    "0.loss_last");
    const json_t *results =
        tfvk_results(command, frozen("0.1/run/best").text, PLUGIN, frozen("0.1/data.txt").text,
                     "--precision f16 --recompute", device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), wanted, 1e-3);
}

static void its_run_resumes_to_where_it_would_have_come(void **state)
{
    (void)state;
    const path out = scratch_file("run");
    copy_folder(frozen("0.1/run").text, out.text);
    const json_t *results =
        tfvk_results("train --resume --steps 20 --out '%s' --block '%s' --data '%s' %s", out.text,
                     PLUGIN, frozen("0.1/data.txt").text, device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), 2.357615, 1e-4);
    assert_near("the validation loss", number_at(results, "0.valid_loss"), 2.346595, 1e-4);
}

// Its descriptors and its batch are shorter than today's, and other data lies behind them.
static void its_program_prints_what_it_did(void **state)
{
    (void)state;
    static const double wanted[] = {504, 2, 2.793, 4.580, 2.764, -0.201};
    assert_prints(BINARY("0.1/x86_64/program", "tests/frozen_program"),
                  path_format("'%s' '%s' '%s'", frozen("0.1/run/best").text, PLUGIN,
                              scratch_file("saved").text),
                  wanted, COUNT_OF(wanted));
}

static void its_plugin_is_refused_a_setting_that_it_cannot_know(void **state)
{
    (void)state;
    assert_tfvk_fails(2, "before activation geglu-tanh",
                      "params --block '%s' --activation geglu-tanh", PLUGIN);
}

static void its_results_are_reported_whole(void **state)
{
    (void)state;
    const outcome report = tfvk("report '%s' '%s'", frozen("0.1/results/bench.json").text,
                                frozen("0.1/results/sweep.json").text);
    assert_int_equal(report.status, 0);
    assert_contains(report.out, "35,744");
    assert_contains(report.out, "2.4653");
}

static void the_second_s_checkpoints_score_as_they_did(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("eval --model '%s' --block '%s' --data '%s' %s", frozen("0.2/run/best").text,
                     PLUGIN_2, frozen("0.2/data.bin").text, device_flag());
    assert_near("the loss", number_at(results, "0.loss"), 2.623898, 1e-4);
    results = tfvk_results("eval --model '%s' --data '%s' %s", frozen("0.2/classifier").text,
                           frozen("0.2/labelled.tsv").text, device_flag());
    assert_near("the classifier's loss", number_at(results, "0.loss"), 0.077075, 1e-4);
}

static void the_second_s_run_resumes_with_muon(void **state)
{
    (void)state;
    const path out = scratch_file("muon");
    copy_folder(frozen("0.2/run").text, out.text);
    const json_t *results =
        tfvk_results("train --resume --steps 20 --out '%s' --block '%s' --data '%s' %s", out.text,
                     PLUGIN_2, frozen("0.2/data.bin").text, device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), 2.590001, 1e-4);
    assert_near("the validation loss", number_at(results, "0.valid_loss"), 2.520519, 1e-4);
}

// The block then had kernels of its own, and another fingerprint.
static void the_second_s_simplified_run_loads_with_no_warning_and_resumes(void **state)
{
    (void)state;
    const path out = scratch_file("simplified"), data = frozen("0.1/data.txt");
    copy_folder(frozen("0.2/simplified").text, out.text);
    const outcome scored =
        tfvk("eval --model '%s/last' --data '%s' %s", out.text, data.text, device_flag());
    assert_contains(scored.out, "2.5272");
    assert_null(strstr(scored.err, "warning"));
    const json_t *results = tfvk_results("train --resume --steps 20 --out '%s' --data '%s' %s",
                                         out.text, data.text, device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), 2.440465, 1e-4);
    assert_near("the validation loss", number_at(results, "0.valid_loss"), 2.392287, 1e-4);
}

static const json_t *resumed(const char *name)
{
    const path out = scratch_file(name), run = frozen(text_format("0.2/%s", name).text);
    copy_folder(run.text, out.text);
    return tfvk_results("train --resume --steps 20 --out '%s' --data '%s.csv' %s", out.text,
                        run.text, device_flag());
}

static void the_second_s_runs_keep_their_rows_and_their_framing(void **state)
{
    (void)state;
    assert_near("the pairs' loss", number_at(resumed("pairs"), "0.valid_loss"), 1.603441, 1e-4);
    assert_near("the classifier's", number_at(resumed("sorted"), "0.valid_loss"), 1.124477, 1e-4);
    const json_t *results =
        tfvk_results("eval --model '%s' --data '%s' %s", frozen("0.2/pairs/best").text,
                     frozen("0.2/scored.tsv").text, device_flag());
    assert_near("the loss with a separator", number_at(results, "0.loss"), 2.283089, 1e-4);
}

static void the_second_s_family_reads_its_model(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("run --model '%s' --block '%s' --tokens '%s' --steps 1 --mode infer %s",
                     built_file("tests/parity/families/llama").text,
                     BINARY("0.2/x86_64/llama.so", "lib/tfvk/plugins/llama" LIBRARY_SUFFIX).text,
                     parity_file("families/llama", "tokens.safetensors").text, device_flag());
    assert_near("the loss", number_at(results, "0.loss_first"), 4.081897, 1e-4);
}

static void the_second_s_program_prints_what_it_did(void **state)
{
    (void)state;
    static const double wanted[] = {2, 8, 2.936, 0.769, 0.101, 2, 3, 1, 1, 1, 1};
    assert_prints(BINARY("0.2/x86_64/program", "tests/frozen_program_2"),
                  path_format("'%s' '%s' '%s'", frozen("0.2/classifier").text,
                              frozen("0.2/run/best").text, PLUGIN_2),
                  wanted, COUNT_OF(wanted));
}

static void the_second_s_results_are_reported_whole(void **state)
{
    (void)state;
    const outcome report = tfvk("report '%s' '%s'", frozen("0.2/results/bench.json").text,
                                frozen("0.2/results/compare.json").text);
    assert_int_equal(report.status, 0);
    assert_contains(report.out, "Frozen runs standard at 134,222 tokens/s");
    assert_contains(report.out, "-0.0610 to 0.0943");
}

static void the_third_s_run_scores_and_resumes_as_it_did(void **state)
{
    (void)state;
    const path out = scratch_file("third"), data = frozen("0.1/data.txt");
    copy_folder(frozen("0.3/run").text, out.text);
    const json_t *results = tfvk_results("eval --model '%s/best' --block '%s' --data '%s' %s",
                                         out.text, PLUGIN_3, data.text, device_flag());
    assert_near("the loss", number_at(results, "0.loss"), 2.588871, 1e-4);
    results = tfvk_results("train --resume --steps 20 --out '%s' --block '%s' --data '%s' %s",
                           out.text, PLUGIN_3, data.text, device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), 2.409200, 1e-4);
    assert_near("the validation loss", number_at(results, "0.valid_loss"), 2.474846, 1e-4);
}

static void the_third_s_graft_with_lora_scores_and_resumes_on_its_chats(void **state)
{
    (void)state;
    const path out = scratch_file("lora"), base = frozen("0.3/base"),
               chats = frozen("0.3/chats.bin");
    copy_folder(frozen("0.3/lora").text, out.text);
    const json_t *results = tfvk_results("eval --model '%s/best' --weights '%s' --data '%s' %s",
                                         out.text, base.text, chats.text, device_flag());
    assert_near("the loss", number_at(results, "0.loss"), 1.712989, 1e-4);
    results = tfvk_results("train --resume --steps 20 --out '%s' --weights '%s' --data '%s' %s",
                           out.text, base.text, chats.text, device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), 1.282861, 1e-4);
}

static void the_third_s_kernel_decodes_from_its_state_and_exports_its_twin(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("check --block '%s' --layers 1 %s", STATEFUL, device_flag());
    assert_int_equal(json_array_size(value_at(results, "0.checks")), 10);
    results = tfvk_results("run --dry-run --mode decode --preset check --positions none "
                           "--context 64,512 --block '%s' %s",
                           STATEFUL, device_flag());
    // With no state, a token would run all the text again, and so cost over 8 times as much.
    assert_true(number_at(results, "1.flops") < 4 * number_at(results, "0.flops"));

    const path run = scratch_file("stateful"), out = scratch_file("twin");
    tfvk_results("train --preset check --layers 1 --steps 1 --no-check --block '%s' --data '%s' "
                 "--out '%s' %s",
                 STATEFUL, frozen("0.1/data.txt").text, run.text, device_flag());
    tfvk_results("export --model '%s/last' --block '%s' --out '%s'", run.text, STATEFUL, out.text);
    assert_true(path_exists(path_format("%s/modeling_stateful.py", out.text).text));
}

static void the_third_s_program_prints_what_it_did(void **state)
{
    (void)state;
    static const double wanted[] = {1, 1.774};
    assert_prints(BINARY("0.3/x86_64/program", "tests/frozen_program_3"),
                  path_format("'%s' '%s'", frozen("0.3/base").text, frozen("0.3/chats.jsonl").text),
                  wanted, COUNT_OF(wanted));
}

static void the_third_s_results_are_reported_whole(void **state)
{
    (void)state;
    const outcome report = tfvk("report '%s' '%s'", frozen("0.3/results/bench.json").text,
                                frozen("0.3/results/compare.json").text);
    assert_int_equal(report.status, 0);
    assert_contains(report.out, "Frozen runs standard at 52,121 tokens/s");
    assert_contains(report.out, "0.0720 to 0.0851");
}

static void a_newer_format_is_refused_by_name(void **state)
{
    (void)state;
    static const char newer[] = "{\"format\": \"tfvk\", \"format_version\": 2}";
    write_scratch("newer/last/training.json", newer, strlen(newer));
    const path file = write_scratch("newer/config.json", newer, strlen(newer)),
               folder = scratch_file("newer");
    assert_tfvk_fails(2, "config.json: format_version 2 is newer", "params --model '%s'",
                      folder.text);
    assert_tfvk_fails(2, "training.json: format_version 2 is newer", "train --resume --out '%s'",
                      folder.text);
    assert_tfvk_fails(2, "format_version 2 is newer", "tokenize --tokenizer '%s' a", file.text);
    assert_tfvk_fails(2, "format_version 2 is newer", "report '%s'", file.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_plugin_passes_every_check),
        cmocka_unit_test(its_checkpoint_scores_as_it_did),
        cmocka_unit_test(its_kernels_still_see_fp32_among_16_bit_tensors),
        cmocka_unit_test(its_run_resumes_to_where_it_would_have_come),
        POSIX_TEST(its_program_prints_what_it_did),
        cmocka_unit_test(its_plugin_is_refused_a_setting_that_it_cannot_know),
        cmocka_unit_test(its_results_are_reported_whole),
        cmocka_unit_test(the_second_s_checkpoints_score_as_they_did),
        cmocka_unit_test(the_second_s_run_resumes_with_muon),
        cmocka_unit_test(the_second_s_simplified_run_loads_with_no_warning_and_resumes),
        cmocka_unit_test(the_second_s_runs_keep_their_rows_and_their_framing),
        cmocka_unit_test(the_second_s_family_reads_its_model),
        POSIX_TEST(the_second_s_program_prints_what_it_did),
        cmocka_unit_test(the_second_s_results_are_reported_whole),
        cmocka_unit_test(the_third_s_run_scores_and_resumes_as_it_did),
        cmocka_unit_test(the_third_s_graft_with_lora_scores_and_resumes_on_its_chats),
        cmocka_unit_test(the_third_s_kernel_decodes_from_its_state_and_exports_its_twin),
        POSIX_TEST(the_third_s_program_prints_what_it_did),
        cmocka_unit_test(the_third_s_results_are_reported_whole),
        cmocka_unit_test(a_newer_format_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
