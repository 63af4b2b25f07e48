// What only a POSIX system can show: its limits on a process, its pipes and its special files.
#include "base/folder.h"
#include "support/runs.h"

#include <signal.h>

static void the_process_s_own_limit_on_memory_is_heeded(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); // The sanitizer takes terabytes of addresses.
#endif
    static const char *const commands[] = {
        "run --preset gpt2 --batch 8", "check --preset gpt2 --block standard --context 4096",
        "bench --preset gpt2 --block standard --mode decode --batch 256 >/dev/null"};
    set_command_environment("ulimit -v 5000000;");
    assert_true(number_at(tfvk_results("devices"), "0.free_bytes") < 5e9);
    ARRAY_EACH (command, commands, COUNT_OF(commands))
        assert_tfvk_fails(1, " free of ", "%s --device llvmpipe", *command);
    set_command_environment("");
}

static void a_folder_that_cannot_be_made_is_told_by_its_real_cause(void **state)
{
    (void)state;
    const outcome run = tfvk("train " SMALL_MODEL "--steps 1 --data '%s' --out /sys/tfvk/run %s",
                             text_folder().text, device_flag());
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "cannot write /sys/tfvk: ");
    assert_null(strstr(run.err, "No such file"));
}

static void data_comes_from_a_pipe_as_from_a_file(void **state)
{
    (void)state;
    static const char train[] = "train " SMALL_MODEL "--steps 2 --data '%s' --out '%s' %s";
    const path file = path_format("%s/train.txt", text_folder().text);
    tfvk_results(train, file.text, scratch_file("filed").text, device_flag());
    set_command_environment(path_format("cat '%s' |", file.text).text);
    tfvk_results(train, "-", scratch_file("piped").text, device_flag());
    set_command_environment("");
    assert_same_file("filed/best/model.safetensors", "piped/best/model.safetensors");
}

static void an_interrupted_command_leaves_no_partial_file(void **state)
{
    (void)state;
    const path folder = scratch_file("interrupted");
    ASSERT_OK(folder_create(folder.text, &err));
    set_command_environment("yes 'some words' |");
    const outcome ended = tfvk("tokenize --out '%s/ids.bin' - & until ls '%s' | grep -q partial || "
                               "! kill -0 $!; do :; done; kill -TERM $!; wait $! 2>/dev/null",
                               folder.text, folder.text);
    set_command_environment("");
    assert_int_equal(ended.status, 128 + SIGTERM);
    assert_false(folder_has_entries(folder.text));
}

static void endless_and_full_files_are_errors(void **state)
{
    (void)state;
    assert_tfvk_fails(2, "larger than the limit of 128.0 MiB", "report /dev/zero");
    assert_tfvk_fails(1, "cannot write the output", "params >/dev/full");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_process_s_own_limit_on_memory_is_heeded),
        cmocka_unit_test(a_folder_that_cannot_be_made_is_told_by_its_real_cause),
        cmocka_unit_test(data_comes_from_a_pipe_as_from_a_file),
        cmocka_unit_test(an_interrupted_command_leaves_no_partial_file),
        cmocka_unit_test(endless_and_full_files_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
