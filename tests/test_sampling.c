// What the host draws: batches for training, and tokens from logits.
#include "data/sampler.h"
#include "generate/logits.h"
#include "support/test.h"

static arena memory;

// Every token is its own position.
static void count_up(dataset *d, uint32_t task, uint32_t count)
{
    *d = (dataset){.task = task,
                   .roles = {NO_TOKEN, NO_TOKEN, NO_TOKEN, count, NO_TOKEN},
                   .vocab = count,
                   .model = {.vocab = count},
                   .window_start = NO_TOKEN};
    for (uint32_t i = 0; i < count; i++)
        ASSERT_OK(ids_push(&d->splits[SPLIT_TRAIN].ids, i, &err));
}

static void an_epoch_has_each_token_as_a_target_once(void **state)
{
    (void)state;
    dataset d;
    token_batch b;
    count_up(&d, TFVK_TASK_CAUSAL, 100);
    sampler s = {.data = &d, .seed = 7, .rows = 3, .length = 8, .by_epochs = true};
    ASSERT_OK(batch_create(&memory, (batch_shape){.rows = 3, .length = 8}, &b, &err));
    uint32_t seen[100] = {0};
    for (uint64_t step = 0; step < 2 * sampler_steps_in_epoch(&s); step++) {
        ASSERT_OK(sampler_fill(&s, step, 0, &b, &err));
        for (size_t i = 0; i < 24; i++)
            if (b.targets[i] != IGNORED_TARGET)
                seen[b.targets[i]] += b.targets[i] == b.ids[i] + 1;
    }
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(seen[i], i ? 2 : 0);
    sampler_free(&s);
    dataset_free(&d);
}

static void masking_has_bert_s_shares(void **state)
{
    (void)state;
    enum { ROWS = 400, LENGTH = 500, MASK = 100000 };
    dataset d;
    token_batch b;
    count_up(&d, TFVK_TASK_MASKED, MASK);
    ASSERT_OK(batch_create(&memory, (batch_shape){.rows = ROWS, .length = LENGTH}, &b, &err));
    ASSERT_OK(sampler_fill(&(sampler){.data = &d, .seed = 0, .rows = ROWS, .length = LENGTH}, 0, 0,
                           &b, &err));
    const double chosen = (double)batch_target_count(&b);
    double masked = 0, kept = 0;
    for (size_t i = 0; i < (size_t)ROWS * LENGTH; i++) {
        masked += b.ids[i] == MASK;
        kept += b.ids[i] == b.targets[i];
    }
    assert_near("chosen", chosen / (ROWS * LENGTH), 0.15, 0.003);
    assert_near("masked", masked / chosen, 0.8, 0.01);
    assert_near("kept", kept / chosen, 0.1, 0.01);
    dataset_free(&d);
}

static void pairs_are_bucketed_and_only_their_targets_count(void **state)
{
    (void)state;
    dataset d;
    token_batch b;
    count_up(&d, TFVK_TASK_CAUSAL, 100);
    d.has_pairs = true;
    corpus *c = &d.splits[SPLIT_TRAIN];
    for (uint32_t i = 0; i < 8; i++)
        assert_true(
            LIST_PUSH(&c->memory, c->pairs,
                      (pair){.first = i, .source_length = i % 2 ? 40 : 2, .target_length = 3}));
    sampler s = {.data = &d, .seed = 0, .rows = 4, .length = 64};
    ASSERT_OK(batch_create(&memory, (batch_shape){.rows = 4, .length = 64}, &b, &err));
    uint32_t lengths = 0;
    for (uint64_t step = 0; step < 2; step++) {
        ASSERT_OK(sampler_fill(&s, step, 0, &b, &err));
        assert_int_equal(batch_target_count(&b), 4 * (3 + 1) - 4); // The end is NO_TOKEN here.
        lengths += b.shape.length;
    }
    assert_int_equal(lengths, 8 + 48);
    sampler_free(&s);
    dataset_free(&d);
}

static void assert_draws(sampling how, const double *wanted)
{
    enum { DRAWS = 20000 };
    const float logits[] = {logf(0.1F), logf(0.4F), logf(0.3F), logf(0.2F)};
    candidate_token ranked[4];
    double shares[4] = {0};
    rng stream = rng_seeded(0, "draws");
    for (int i = 0; i < DRAWS; i++)
        shares[logits_sample(logits, 4, &how, &stream, ranked)] += 1.0 / DRAWS;
    for (size_t i = 0; i < 4; i++)
        assert_near("a share", shares[i], wanted[i], wanted[i] > 0 ? 0.015 : 0);
}

static void temperature_top_k_and_top_p_shape_the_draw(void **state)
{
    (void)state;
    assert_draws((sampling){.temperature = 0, .top_k = 0, .top_p = 1}, (double[]){0, 1, 0, 0});
    assert_draws((sampling){.temperature = 1, .top_k = 0, .top_p = 1},
                 (double[]){0.1, 0.4, 0.3, 0.2});
    assert_draws((sampling){.temperature = 0.5, .top_k = 0, .top_p = 1},
                 (double[]){1 / 30.0, 16 / 30.0, 9 / 30.0, 4 / 30.0});
    assert_draws((sampling){.temperature = 1, .top_k = 3, .top_p = 1},
                 (double[]){0, 4 / 9.0, 3 / 9.0, 2 / 9.0});
    assert_draws((sampling){.temperature = 1, .top_k = 0, .top_p = 0.6},
                 (double[]){0, 4 / 7.0, 3 / 7.0, 0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_has_each_token_as_a_target_once),
        cmocka_unit_test(masking_has_bert_s_shares),
        cmocka_unit_test(pairs_are_bucketed_and_only_their_targets_count),
        cmocka_unit_test(temperature_top_k_and_top_p_shape_the_draw),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failures != 0;
}
