// Runs and sweeps that are stopped, killed or out of disk, and go on.
#include "base/folder.h"
#include "support/runs.h"

#define RUN                                                                                        \
    "train " SMALL_MODEL                                                                           \
    "--dropout 0.1 --steps 90 --eval-every 30 --save-every 2 --data '%s' --out '%s' %s "

static int train_straight(void **state)
{
    (void)state;
    set_command_environment("LP_NUM_THREADS=2");
    tfvk_results(RUN, text_folder().text, scratch_file("straight").text, device_flag());
    set_command_environment("");
    return 0;
}

static void assert_ends_as_if_never_stopped(const char *run)
{
    static const char *const files[] = {"last/model.safetensors", "last/squares.safetensors",
                                        "best/model.safetensors"};
    tfvk_results("train --resume --out '%s' %s", scratch_file(run).text, device_flag());
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_same_file(path_format("straight/%s", files[i]).text,
                         path_format("%s/%s", run, files[i]).text);
    assert_int_equal(logged_losses(run, NULL, 0), 90);
}

// The blow, a command that takes a process, follows the log's reaching a step.
static outcome strike_after(const char *run, const char *blow, int step)
{
    const path out = scratch_file(run);
    return tfvk(RUN "--resume & until grep -qs '\"step\": %d,' '%s/log.jsonl' || ! kill -0 $!; do "
                    ":; done; %s $!; wait $! 2>/dev/null",
                text_folder().text, out.text, device_flag(), step, out.text, blow);
}

static void ctrl_c_saves_and_the_run_goes_on_to_the_same_bits(void **state)
{
    (void)state;
    const outcome stopped = strike_after("interrupted", "kill -INT", 5);
    assert_int_equal(stopped.status, 1);
    assert_contains(stopped.err, "and saved");
    assert_ends_as_if_never_stopped("interrupted");
}

static void after_a_kill_the_checkpoint_loads_and_the_run_goes_on_to_the_same_bits(void **state)
{
    (void)state;
    static const int steps[] = {4, 17, 30, 48};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_int_not_equal(strike_after("killed", "kill -KILL", steps[i]).status, 0);
        tfvk_results("params --model '%s'", scratch_file("killed/last").text);
    }
    assert_ends_as_if_never_stopped("killed");
}

static void a_full_disk_leaves_the_last_checkpoint_whole(void **state)
{
    (void)state;
    const outcome failed = strike_after("full", "prlimit --fsize=65536 --pid", 5);
    assert_int_equal(failed.status, 1);
    assert_contains(failed.err, "cannot write");
    assert_false(path_exists(scratch_file("full/.last.tfvk").text));
    assert_ends_as_if_never_stopped("full");
}

static void flags_that_would_make_another_run_are_refused(void **state)
{
    (void)state;
    const path out = scratch_file("straight");
    assert_tfvk_fails(2, "--lr is 0.5, and the run was started with 0.001",
                      "train --resume --lr 0.5 --out '%s' %s", out.text, device_flag());
    assert_tfvk_fails(2, "--layers 3 is not what the run was started with",
                      "train --resume --layers 3 --out '%s'", out.text);
    assert_tfvk_fails(2, "does not give the tokens",
                      "train --resume --data '%s/test.txt' --out '%s' %s", text_folder().text,
                      out.text, device_flag());
}

static void a_sweep_ranks_each_block_at_its_best_rate_and_repeats_no_run(void **state)
{
    (void)state;
    static const char sweep[] =
        "sweep " SMALL_MODEL "--block standard --block standard:layers=1 --lr 1e-5,1e-2 --steps 12 "
        "--data '%s' --out '%s' %s %s";
    const path out = scratch_file("sweep");
    const json_t *results =
        tfvk_results(sweep, text_folder().text, out.text, "--sample 1 --seeds 1", device_flag());
    assert_true(json_array_size(results) == 2 &&
                json_array_size(value_at(results, "0.rates")) == 1);
    const double seconds = number_at(results, "0.runs.0.seconds");

    results = tfvk_results(sweep, text_folder().text, out.text, "--seeds 2", device_flag());
    assert_true(number_at(results, "0.mean") <= number_at(results, "1.mean"));
    assert_near("the best rate", number_at(results, "1.lr"), 1e-2, 0);
    assert_near("the mean", 2 * number_at(results, "0.mean"),
                number_at(results, "0.runs.0.valid_loss") +
                    number_at(results, "0.runs.1.valid_loss"),
                1e-9);
    assert_true(number_at(results, "0.interval.0") < number_at(results, "0.mean"));
    int kept = 0;
    for (int i = 0; i < 4; i++)
        kept += number_at(results, path_format("%d.rates.%d.runs.0.seconds", i / 2, i % 2).text) ==
                seconds;
    assert_int_equal(kept, 1);

    static const char *const charts[] = {"loss against steps", "loss against time",
                                         "loss against depth"};
    const char *page = tfvk("report '%s/sweep.json' --format html", out.text).out;
    for (size_t i = 0; i < COUNT_OF(charts); i++)
        assert_contains(page, charts[i]);
}

static void a_closed_terminal_or_pipe_saves_too(void **state)
{
    (void)state;
    static const char *const blows[][2] = {{"hung-up", "kill -HUP"}, {"piped", "kill -PIPE"}};
    for (size_t i = 0; i < COUNT_OF(blows); i++) {
        assert_contains(strike_after(blows[i][0], blows[i][1], 5).err, "and saved");
        assert_ends_as_if_never_stopped(blows[i][0]);
    }
}

static void best_goes_back_with_a_run_that_was_killed_between_saves(void **state)
{
    (void)state;
    const path out = scratch_file("between");
    tfvk("train " SMALL_MODEL
         "--steps 2000 --eval-every 10 --save-every 100 --data '%s' --out '%s' "
         "%s & until grep -qs '\"step\": 131,' '%s/log.jsonl' || ! kill -0 $!; do :; done; "
         "kill -KILL $!; wait $! 2>/dev/null",
         text_folder().text, out.text, device_flag(), out.text);
    const json_t *results =
        tfvk_results("train --resume --steps 100 --out '%s' %s", out.text, device_flag());
    assert_int_equal(number_at(results, "0.best_step"), 100);
    assert_same_file("between/best/model.safetensors", "between/last/model.safetensors");
    assert_false(path_exists(scratch_file("between/10.kept-best").text));
}

static void a_run_goes_on_at_a_lower_rate(void **state)
{
    (void)state;
    const path out = scratch_file("lowered");
    copy_folder(scratch_file("straight").text, out.text);
    const json_t *results =
        tfvk_results("train --resume --lr 5e-5 --steps 95 --out '%s' %s", out.text, device_flag());
    assert_near("the rate", strtod(json_string_value(value_at(results, "0.recipe.lr")), NULL), 5e-5,
                0);
    results = tfvk_results("train --resume --steps 99 --out '%s' %s", out.text, device_flag());
    assert_near("the least rate",
                strtod(json_string_value(value_at(results, "0.recipe.min-lr")), NULL), 5e-6, 1e-18);
}

static void the_bits_are_the_same_on_one_thread(void **state)
{
    (void)state;
    set_command_environment("LP_NUM_THREADS=1");
    tfvk_results(RUN, text_folder().text, scratch_file("one-thread").text, device_flag());
    set_command_environment("");
    assert_same_file("straight/last/model.safetensors", "one-thread/last/model.safetensors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POSIX_TEST(ctrl_c_saves_and_the_run_goes_on_to_the_same_bits),
        POSIX_TEST(after_a_kill_the_checkpoint_loads_and_the_run_goes_on_to_the_same_bits),
        POSIX_TEST(a_full_disk_leaves_the_last_checkpoint_whole),
        cmocka_unit_test(flags_that_would_make_another_run_are_refused),
        cmocka_unit_test(a_sweep_ranks_each_block_at_its_best_rate_and_repeats_no_run),
        POSIX_TEST(a_closed_terminal_or_pipe_saves_too),
        POSIX_TEST(best_goes_back_with_a_run_that_was_killed_between_saves),
        cmocka_unit_test(a_run_goes_on_at_a_lower_rate),
        cmocka_unit_test(the_bits_are_the_same_on_one_thread),
    };
    return cmocka_run_group_tests(tests, train_straight, NULL) != 0;
}
