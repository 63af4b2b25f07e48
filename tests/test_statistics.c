#include "base/random.h"
#include "bench/benchmark.h"
#include "support/test.h"

// The ranks are those of the binomial table.
static void a_median_s_interval_is_two_of_the_samples(void **state)
{
    (void)state;
    static const size_t ranks[][3] = {{6, 1, 6}, {9, 2, 8}, {20, 6, 15}, {100, 40, 61}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        double samples[100];
        for (size_t k = 0; k < ranks[i][0]; k++)
            samples[k] = (double)(ranks[i][0] - k);
        const estimate median = estimate_median(samples, ranks[i][0]);
        assert_near("the median", median.value, (double)(ranks[i][0] + 1) / 2, 0);
        assert_int_equal(median.low, ranks[i][1]);
        assert_int_equal(median.high, ranks[i][2]);
    }
    assert_true(isnan(estimate_median((double[]){1, 2, 3, 4, 5}, 5).low));
}

static void a_mean_s_interval_follows_student_s_t(void **state)
{
    (void)state;
    assert_near("3 samples", estimate_mean((double[]){1, 2, 3}, 3).high,
                2 + 4.30265272975 / sqrt(3), 1e-9);
    const double eleven[11] = {11};
    assert_near("11 samples", estimate_mean(eleven, 11).high, 1 + 2.228, 1e-3);
    assert_true(isnan(estimate_mean(eleven, 1).low));
}

// The machine's speed swings by a factor of two, and each sample is 5% off besides.
static const char *verdict_on_noisy_machine(uint64_t seed, double speedup)
{
    enum { ROUNDS = 15 };
    rng stream = rng_seeded(seed, "noise");
    double times[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        const double load = 1 + rng_uniform(&stream);
        for (size_t i = 0; i < 2; i++)
            times[i][round] = load * (0.95 + 0.1 * rng_uniform(&stream)) / (i ? speedup : 1);
    }
    const bench_case first = {.step_seconds = {.items = times[0], .count = ROUNDS}};
    const bench_case second = {.step_seconds = {.items = times[1], .count = ROUNDS}};
    return speedup_conclusion(bench_case_speedup(&second, &first));
}

static void a_block_against_itself_reads_no_difference_and_a_real_one_shows(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        assert_true(is_choice(verdict_on_noisy_machine(seed, 1), "no difference|inconclusive"));
        assert_string_equal(verdict_on_noisy_machine(seed, 1.15), "faster");
        assert_string_equal(verdict_on_noisy_machine(seed, 0.85), "slower");
    }
}

static void a_failure_enters_no_ratio(void **state)
{
    (void)state;
    double times[] = {1, 1, 1, 1, 1, 1};
    const bench_case sound = {.step_seconds = {.items = times, .count = 6}};
    const bench_case wrong = {.status = CASE_WRONG, .step_seconds = {.items = times, .count = 6}};
    assert_true(isnan(bench_case_speedup(&sound, &wrong).value));
    assert_true(isnan(bench_case_speedup(&wrong, &sound).value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_median_s_interval_is_two_of_the_samples),
        cmocka_unit_test(a_mean_s_interval_follows_student_s_t),
        cmocka_unit_test(a_block_against_itself_reads_no_difference_and_a_real_one_shows),
        cmocka_unit_test(a_failure_enters_no_ratio),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
