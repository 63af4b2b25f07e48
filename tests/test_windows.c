// What is particular to Windows: its paths, its console's events, and files that are in use.
#include "base/folder.h"
#include "support/runs.h"
#include "support/windows.h"

#define RUN "train " SMALL_MODEL "--steps 300 --save-every 2 --data '%s' --out '%s' %s "

static int train_straight(void **state)
{
    (void)state;
    tfvk_results(RUN, text_folder().text, scratch_file("straight").text, device_flag());
    return 0;
}

// Returns once the run has logged a few steps.
static PROCESS_INFORMATION start_run(const char *run)
{
    const PROCESS_INFORMATION process =
        start_shell(path_format("TFVK_CACHE_DIR='%s' '%s' >NUL 2>NUL " RUN,
                                built_file("tests/cache").text, built_file("bin/tfvk").text,
                                text_folder().text, scratch_file(run).text, device_flag())
                        .text);
    while (facts_of(path_format("%s/log.jsonl", scratch_file(run).text).text).size < KIB)
        assert_int_equal(WaitForSingleObject(process.hProcess, 5), WAIT_TIMEOUT);
    return process;
}

static void assert_ends_as_if_never_stopped(const char *run)
{
    assert_in_range(logged_losses(run, NULL, 0), 1, 299);
    tfvk_results("train --resume --out '%s' %s", scratch_file(run).text, device_flag());
    assert_same_file("straight/last/model.safetensors",
                     path_format("%s/last/model.safetensors", run).text);
}

static void ctrl_c_saves_and_the_run_goes_on_to_the_same_bits(void **state)
{
    (void)state;
    FreeConsole(); // So that the event reaches no other test.
    assert_true(AllocConsole());
    const PROCESS_INFORMATION process = start_run("broken");
    assert_true(SetConsoleCtrlHandler(NULL, TRUE));
    assert_true(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0));
    assert_int_equal(finish_shell(process), 1);
    assert_ends_as_if_never_stopped("broken");
}

static void a_run_is_locked_until_it_is_killed(void **state)
{
    (void)state;
    const PROCESS_INFORMATION process = start_run("killed");
    SuspendThread(process.hThread);
    assert_contains(
        tfvk(RUN "--overwrite", text_folder().text, scratch_file("killed").text, device_flag()).err,
        "another tfvk is training");
    assert_int_equal(tfvk("report '%s'", scratch_file("killed").text).status, 0);
    assert_true(TerminateProcess(process.hProcess, 9));
    assert_int_equal(finish_shell(process), 9);
    assert_ends_as_if_never_stopped("killed");
}

static void paths_may_have_backslashes_and_any_letters(void **state)
{
    (void)state;
    const path folder = scratch_file("Zoë 模型");
    copy_folder(built_file("lib/tfvk/examples").text, folder.text);
    const json_t *results = tfvk_results(
        "train " SMALL_MODEL "--steps 1 --block '%s\\grouped-attention.dll:group=1,layers=1' "
        "--data '%s\\' --out '%s\\a\\b\\' %s",
        folder.text, text_folder().text, folder.text, device_flag());
    assert_contains(json_string_value(value_at(results, "0.out")), "Zoë 模型");
    WCHAR parent[MAX_PATH];
    MultiByteToWideChar(CP_UTF8, 0, scratch_file("").text, -1, parent, MAX_PATH);
    assert_true(GetFileAttributesW(wcscat(parent, L"Zo\u00eb \u6a21\u578b\\a\\b\\best")) !=
                INVALID_FILE_ATTRIBUTES);
    assert_contains(
        json_string_value(value_at(tfvk_results("new '%s\\mine'", folder.text), "0.plugin")),
        "mine.dll");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ctrl_c_saves_and_the_run_goes_on_to_the_same_bits),
        cmocka_unit_test(a_run_is_locked_until_it_is_killed),
        cmocka_unit_test(paths_may_have_backslashes_and_any_letters),
    };
    return cmocka_run_group_tests(tests, train_straight, NULL) != 0;
}
