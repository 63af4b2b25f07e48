// Several ranks on this host. TFVK_TEST_OTHER_DRIVER gives the second rank another driver.
#include "compiler/codegen/tuning.h"
#include "gpu/gpu.h"
#include "support/runs.h"
#include "train/log_file.h"

#define RUN "train " SMALL_MODEL "--batch 8 --steps 20 --data '%s' --out '%s' %s "

enum { STEPS = 20 };
static double alone[STEPS], valid_loss;

// Open MPI leaks from components that it has unloaded, which no suppression can name.
#define MPIRUN                                                                                     \
    "ASAN_OPTIONS=detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "       \
    "timeout 300 mpirun "                                                                          \
    "--oversubscribe --bind-to none --mca btl self,vader "

// The script runs in each rank's shell first, and may add to its flags.
static void use_ranks(int count, const char *script)
{
    set_command_environment(
        count == 1
            ? ""
            : path_format(MPIRUN "-n %d sh -c 'rank=$OMPI_COMM_WORLD_RANK; %s; exec \"$@\"' sh",
                          count, script)
                  .text);
}

static int train_alone(void **state)
{
    (void)state;
    valid_loss =
        number_at(tfvk_results(RUN, text_folder().text, scratch_file("alone").text, device_flag()),
                  "0.valid_loss");
    return logged_losses("alone", alone, STEPS) != STEPS;
}

static void assert_matches_one_rank(const char *run, const json_t *results)
{
    double losses[STEPS];
    assert_int_equal(json_array_size(results), 1);
    assert_near("the validation loss", number_at(results, "0.valid_loss"), valid_loss, 1e-4);
    assert_int_equal(logged_losses(run, losses, STEPS), STEPS);
    for (size_t i = 0; i < STEPS; i++)
        assert_near("a loss", losses[i], alone[i], 1e-4);
}

static void two_ranks_match_one_with_equal_and_unequal_shares(void **state)
{
    (void)state;
    use_ranks(2, ":");
    assert_matches_one_rank(
        "equal", tfvk_results(RUN, text_folder().text, scratch_file("equal").text, device_flag()));
    use_ranks(2, "[ $rank = 0 ] || [ -z \"$TFVK_TEST_OTHER_DRIVER\" ] || export "
                 "VK_DRIVER_FILES=$TFVK_TEST_OTHER_DRIVER");
    assert_matches_one_rank("unequal", tfvk_results(RUN "--shares 3,1", text_folder().text,
                                                    scratch_file("unequal").text, device_flag()));
}

// The second rank's products read its own copy of the weights, which must follow the first's.
static void two_ranks_match_one_in_16_bits(void **state)
{
    (void)state;
    use_ranks(2, ":");
    const json_t *results = tfvk_results(RUN "--precision f16", text_folder().text,
                                         scratch_file("narrow").text, device_flag());
    assert_near("the last loss", number_at(results, "0.loss_last"), alone[STEPS - 1], 2e-3);
}

static void assert_resumes_to_the_bit(const char *flags)
{
    const char *const same_rate = "--min-lr 1e-3 --warmup 0 --overwrite --d-model 128";
    tfvk_results(
        "train --preset check --batch 6 --data '%s' --eval-tokens 99 --steps 6 --out '%s' %s %s %s",
        text_folder().text, scratch_file("whole").text, same_rate, flags, device_flag());
    tfvk_results(
        "train --preset check --batch 6 --data '%s' --eval-tokens 99 --steps 3 --out '%s' %s %s %s",
        text_folder().text, scratch_file("halves").text, same_rate, flags, device_flag());
    tfvk_results("train --resume --steps 6 --out '%s' %s", scratch_file("halves").text,
                 device_flag());
    assert_same_file("whole/last/model.safetensors", "halves/last/model.safetensors");
    assert_same_file("whole/last/means.safetensors", "halves/last/means.safetensors");
}

// That takes every rank's weights in fp32, and its moments, there and back.
static void shares_are_saved_and_resumed_to_the_bit(void **state)
{
    (void)state;
    use_ranks(3, ":");
    assert_resumes_to_the_bit("--precision bf16 --accumulate 2");
    assert_resumes_to_the_bit("--optimizer muon --freeze 'embed.*'");
}

static double last_gradient_size(const char *run)
{
    json_t *log;
    ASSERT_OK(log_read(scratch_file(run).text, &log, &err));
    const json_t *validations = json_object_get(log, "validations");
    const double size = number_at(json_array_get(validations, json_array_size(validations) - 1),
                                  "layers.1.gradient_rms");
    json_decref(log);
    return size;
}

static void three_ranks_each_hold_a_third_of_the_moments(void **state)
{
    (void)state;
    double peaks[2], losses[2], sizes[2];
    for (int i = 0; i < 2; i++) {
        use_ranks(i ? 3 : 1, ":");
        const json_t *results =
            tfvk_results("train --preset check --d-model 256 --context 4 --batch 3 --steps 3 "
                         "--clip 0.1 --eval-tokens 24 --overwrite --data '%s' --out '%s' %s",
                         text_folder().text, scratch_file("wide").text, device_flag());
        peaks[i] = number_at(results, "0.peak_device_bytes");
        losses[i] = number_at(results, "0.valid_loss");
        sizes[i] = last_gradient_size("wide");
        assert_true((number_at(results, "0.waiting_share") > 0) == i);
    }
    assert_true(peaks[1] < 0.75 * peaks[0]);
    assert_near("the validation loss", losses[1], losses[0], 1e-4);
    assert_near("the gradients' size", sizes[1] / sizes[0], 1, 1e-3);
}

static void a_dead_rank_ends_the_job_and_another_number_of_ranks_resumes(void **state)
{
    (void)state;
    const path out = scratch_file("died");
    use_ranks(2, path_format("[ $rank = 0 ] || (until grep -qs \"step.: 4,\" %s/log.jsonl; do "
                             "sleep 0.01; done; kill -KILL $$) & :",
                             out.text)
                     .text);
    const outcome died =
        tfvk(RUN "--save-every 1 --eval-every 1", text_folder().text, out.text, device_flag());
    assert_true(died.status != 0 && died.status != 124);
    use_ranks(3, ":");
    assert_matches_one_rank("died",
                            tfvk_results("train --resume --out '%s' %s", out.text, device_flag()));
}

// A split sum rounds otherwise, so a rank that went without the choice would change the bits.
static void save_a_choice(const char *cache)
{
    arena memory = {0};
    gpu *device;
    set_variable("TFVK_CACHE_DIR", scratch_file(cache).text);
    ASSERT_OK(gpu_open(&(gpu_options){.device = getenv("TFVK_TEST_DEVICE")}, &device, &err));
    target t = {.device = *gpu_describe(device)};
    choice split = {.problem = {"matmul f32 64x32x128 nn"}};
    ASSERT_OK(method_parse("matmul=vector:splits=2", &split.method, &err));
    ASSERT_OK(tuning_set(&t, &memory, &split, &err));
    ASSERT_OK(tuning_save(&t, &err));
    gpu_close(device);
    arena_free(&memory);
}

static void the_first_rank_s_cache_decides_the_bits_and_a_resumed_run_keeps_them(void **state)
{
    (void)state;
    save_a_choice("tuned");
    static const char *const runs[][2] = {
        {"both", "true"}, {"first", "[ $rank = 0 ]"}, {"none", "false"}};
    double last[COUNT_OF(runs)];
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        use_ranks(
            2, path_format("%s && export TFVK_CACHE_DIR=%s", runs[i][1], scratch_file("tuned").text)
                   .text);
        last[i] = number_at(
            tfvk_results(RUN, text_folder().text, scratch_file(runs[i][0]).text, device_flag()),
            "0.valid_loss");
    }
    assert_same_file("both/last/model.safetensors", "first/last/model.safetensors");
    assert_true(last[0] != last[2]);

    for (size_t i = 0; i < 2; i++) {
        use_ranks(2, i ? ":"
                       : path_format("export TFVK_CACHE_DIR=%s", scratch_file("tuned").text).text);
        tfvk_results("train --resume --steps 24 --out '%s' %s", scratch_file(runs[i][0]).text,
                     device_flag());
    }
    assert_same_file("both/last/model.safetensors", "first/last/model.safetensors");
}

static void ranks_that_disagree_say_on_what(void **state)
{
    (void)state;
    static const char *const differences[][2] = {
        {"--beta1 0.5", "rank 1: its beta1 is 0.5, and rank 0 has 0.9"},
        {"--norm rms", "rank 1: its"},
        {"--data $TEXT/test.txt", "its data_hash"}};
    set_variable("TEXT", text_folder().text);
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        use_ranks(2, path_format("[ $rank = 0 ] || set -- \"$@\" %s", differences[i][0]).text);
        const outcome result =
            tfvk(RUN, text_folder().text, scratch_file("never").text, device_flag());
        assert_int_equal(result.status, 2);
        assert_contains(result.err, differences[i][1]);
    }
}

static void a_sweep_is_shared_out_and_a_benchmark_gathered(void **state)
{
    (void)state;
    use_ranks(2, ":");
    const json_t *results = tfvk_results(
        "sweep " SMALL_MODEL
        "--block standard --batch 8 --steps 20 --lr 1e-3 --seeds 3 --data '%s' --out '%s' %s",
        text_folder().text, scratch_file("sweep").text, device_flag());
    assert_int_equal(json_array_size(value_at(results, "0.runs")), 3);
    assert_near("seed 0", number_at(results, "0.runs.0.valid_loss"), valid_loss, 1e-9);
    assert_int_equal(number_at(results, "0.runs.1.seed"), 1);

    results = tfvk_results("bench " SMALL_MODEL "--block standard --mode infer --rounds 6");
    const size_t gathered = json_array_size(results);
    use_ranks(1, "");
    assert_int_equal(gathered, json_array_size(tfvk_results("devices")));
}

static void muon_and_seconds_work_over_ranks(void **state)
{
    (void)state;
    use_ranks(2, ":");
    const json_t *results =
        tfvk_results("train " SMALL_MODEL
                     "--optimizer muon --schedule wsd --seconds 1 --data '%s' --out '%s' %s",
                     text_folder().text, scratch_file("muon").text, device_flag());
    const double steps = number_at(results, "0.steps"), shared = number_at(results, "0.valid_loss");
    use_ranks(1, "");
    results =
        tfvk_results("train " SMALL_MODEL
                     "--optimizer muon --schedule wsd --steps %.0f --data '%s' --out '%s' %s",
                     steps, text_folder().text, scratch_file("muon-alone").text, device_flag());
    assert_near("the validation loss", shared, number_at(results, "0.valid_loss"), 1e-2);
}

static void a_comparison_is_shared_out(void **state)
{
    (void)state;
    use_ranks(2, ":");
    const json_t *results =
        tfvk_results("compare " SMALL_MODEL
                     "--block standard --block standard:layout=pre --equal time --no-check "
                     "--steps 5 --lr 1e-2 --data '%s' --out '%s' %s",
                     text_folder().text, scratch_file("compared").text, device_flag());
    assert_string_equal(json_string_value(value_at(results, "1.verdict")), "same");
}

static void dropout_draws_the_same_masks_on_any_number_of_ranks(void **state)
{
    (void)state;
    path pairs = {""};
    for (int i = 0; i < 60; i++)
        pairs = path_format("%s%0*d\t%0*d\n", pairs.text, 1 + i * 7 % 37, i, 1 + i * 5 % 19, i);
    const path flags[] = {
        path_format("--accumulate 2 --data '%s'", text_folder().text),
        path_format("--task seq2seq --block standard:context=48 --data '%s'",
                    write_scratch("pairs.tsv", pairs.text, strlen(pairs.text)).text)};
    ARRAY_EACH (each, flags, COUNT_OF(flags)) {
        double losses[2][STEPS];
        for (int ranks = 1; ranks <= 2; ranks++) {
            use_ranks(ranks, ":");
            tfvk_results("train " SMALL_MODEL
                         "--batch 8 --steps 20 --out '%s' %s --overwrite --dropout 0.3 %s",
                         scratch_file("dropped").text, device_flag(), each->text);
            assert_int_equal(logged_losses("dropped", losses[ranks - 1], STEPS), STEPS);
        }
        for (size_t i = 0; i < STEPS; i++)
            assert_near("a loss", losses[1][i], losses[0][i], 1e-4);
    }
}

// Open MPI's own launcher speaks PMIx too, so only the variables need to be Slurm's.
static void ranks_that_srun_starts_through_pmix_are_known(void **state)
{
    (void)state;
    use_ranks(2, "unset OMPI_COMM_WORLD_SIZE; export SLURM_STEP_NUM_TASKS=2");
    const json_t *results =
        tfvk_results(RUN, text_folder().text, scratch_file("slurm").text, device_flag());
    assert_int_equal(number_at(results, "0.ranks"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ranks_match_one_with_equal_and_unequal_shares),
        cmocka_unit_test(two_ranks_match_one_in_16_bits),
        cmocka_unit_test(shares_are_saved_and_resumed_to_the_bit),
        cmocka_unit_test(three_ranks_each_hold_a_third_of_the_moments),
        cmocka_unit_test(a_dead_rank_ends_the_job_and_another_number_of_ranks_resumes),
        cmocka_unit_test(the_first_rank_s_cache_decides_the_bits_and_a_resumed_run_keeps_them),
        cmocka_unit_test(ranks_that_disagree_say_on_what),
        cmocka_unit_test(a_sweep_is_shared_out_and_a_benchmark_gathered),
        cmocka_unit_test(muon_and_seconds_work_over_ranks),
        cmocka_unit_test(a_comparison_is_shared_out),
        cmocka_unit_test(dropout_draws_the_same_masks_on_any_number_of_ranks),
        cmocka_unit_test(ranks_that_srun_starts_through_pmix_are_known),
    };
    return cmocka_run_group_tests(tests, train_alone, NULL) != 0;
}
