// The statistics of a comparison, by simulation.
#include "study/search.h"
#include "study/verdict.h"
#include "support/test.h"

enum { SIMULATIONS = 4000, MOST_SEEDS = 20 };

static verdict simulate(const verdict_rules *rules, const float *baseline, double shift,
                        rng *stream, size_t *seeds)
{
    float losses[MOST_SEEDS];
    double differences[MOST_SEEDS];
    rng_fill_normal(stream, losses, MOST_SEEDS, shift, 1);
    for (size_t i = 0; i < MOST_SEEDS; i++)
        differences[i] = losses[i] - baseline[i];
    verdict found = INCONCLUSIVE;
    for (size_t look = 0; found == INCONCLUSIVE && (look = next_look(rules, look));
         *seeds = MAX(look, *seeds))
        found = judge(rules, differences, look, &(estimate){0});
    return found;
}

// Of comparisons in which any block gets one of those verdicts.
static double share_judged(verdict_rules rules, double shift, verdict first, verdict second,
                           double *mean_seeds)
{
    rng stream = rng_seeded(rules.most_seeds, "simulation");
    double share = *mean_seeds = 0;
    for (int i = 0; i < SIMULATIONS; i++) {
        float baseline[MOST_SEEDS];
        size_t seeds = 0;
        bool any = false;
        rng_fill_normal(&stream, baseline, MOST_SEEDS, 0, 1);
        for (size_t block = 0; block < rules.comparisons; block++) {
            const verdict found = simulate(&rules, baseline, shift, &stream, &seeds);
            any |= found == first || found == second;
        }
        share += (double)any / SIMULATIONS;
        *mean_seeds += (double)seeds / SIMULATIONS;
    }
    return share;
}

static void equal_blocks_are_seldom_told_apart(void **state)
{
    (void)state;
    static const size_t most[] = {1, 5, 8, 20};
    double seeds;
    ARRAY_EACH (limit, most, COUNT_OF(most))
        for (size_t blocks = 1; blocks <= 4; blocks += 3)
            assert_true(share_judged((verdict_rules){.most_seeds = *limit, .comparisons = blocks},
                                     0, BETTER, WORSE, &seeds) <= 0.05);

    // With a single look, it is Student's test itself.
    assert_near(
        "one look",
        share_judged((verdict_rules){.most_seeds = 3, .comparisons = 1}, 0, BETTER, WORSE, &seeds),
        0.05, 0.01);
}

static void a_clear_answer_comes_with_few_seeds(void **state)
{
    (void)state;
    const verdict_rules rules = {.most_seeds = 20, .comparisons = 1},
                        lenient = {.most_seeds = 20, .comparisons = 1, .margin = 3};
    double seeds;
    assert_true(share_judged(rules, -4, BETTER, BETTER, &seeds) > 0.99 && seeds < 8);
    assert_true(share_judged(rules, 4, WORSE, WORSE, &seeds) > 0.99 && seeds < 8);
    assert_true(share_judged(lenient, 0, SAME, SAME, &seeds) > 0.95);
}

static void students_t_is_that_of_the_tables(void **state)
{
    (void)state;
    static const double samples[] = {-1, 1, -1, 1, 0}; // Their deviation is 1.
    assert_near("4 degrees, 1%", estimate_mean_missing(samples, 5, 0.01).high * sqrt(5), 4.604,
                1e-3);
    assert_near("3 degrees, 0.1%", estimate_mean_missing(samples, 4, 0.001).high * sqrt(3), 12.924,
                1e-3);
}

enum { SIDE = 20, POINTS = SIDE * SIDE, TRIALS = 20, SEARCHES = 40 };

// Its least value is 0.398.
static double branin(const double *place)
{
    const double x = 15 * place[0] - 5, y = 15 * place[1];
    return pow(y - 5.1 * x * x / (4 * M_PI * M_PI) + 5 * x / M_PI - 6, 2) +
           10 * (1 - 1 / (8 * M_PI)) * cos(x) + 10;
}

// Where the function is very high, a run diverges.
static double best_found(search_method method, uint64_t seed)
{
    static search_point points[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        points[i] = (search_point){
            .place = {floor((double)i / SIDE) / (SIDE - 1), fmod((double)i, SIDE) / (SIDE - 1)}};
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        search_point *next =
            &points[search_next(method, points, POINTS, rng_seeded(seed, "search"))];
        assert_int_equal(next->state, UNTRIED);
        next->state = TRIED;
        next->loss = branin(next->place) < 150 ? branin(next->place) : NAN;
        best = fmin(best, next->loss);
    }
    return best;
}

static void bayes_beats_random_at_equal_trials(void **state)
{
    (void)state;
    double bayes = 0, random = 0, wins = 0;
    for (uint64_t seed = 0; seed < SEARCHES; seed++) {
        const double own = best_found(SEARCH_BAYES, seed), other = best_found(SEARCH_RANDOM, seed);
        bayes += own / SEARCHES;
        random += other / SEARCHES;
        wins += own < other;
    }
    print_message("bayes finds %.2f and random %.2f, and wins %.0f of %d\n", bayes, random, wins,
                  SEARCHES);
    assert_true(bayes < random / 2 && wins >= 0.75 * SEARCHES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_blocks_are_seldom_told_apart),
        cmocka_unit_test(a_clear_answer_comes_with_few_seeds),
        cmocka_unit_test(students_t_is_that_of_the_tables),
        cmocka_unit_test(bayes_beats_random_at_equal_trials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
