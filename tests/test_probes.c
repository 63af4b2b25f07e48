// The generated tasks, as a model sees them.
#include "base/numbers.h"
#include "data/dataset.h"
#include "support/test.h"

// A row's source is ids[0] to ids[size - 1], and the separator follows it.
typedef uint32_t (*solver)(const dataset *d, const uint32_t *ids, uint32_t size, uint32_t at);

static uint32_t recall(const dataset *d, const uint32_t *ids, uint32_t size, uint32_t at)
{
    (void)d;
    uint32_t value = IGNORED_TARGET, found = 0;
    for (uint32_t i = 0; i < size; i += 2)
        if (ids[i] == ids[at])
            value = ids[i + 1], found++;
    assert_int_equal(found, (at - size) % 2);
    return value;
}

static uint32_t copy(const dataset *d, const uint32_t *ids, uint32_t size, uint32_t at)
{
    (void)d;
    return ids[at - size];
}

static uint32_t parity(const dataset *d, const uint32_t *ids, uint32_t size, uint32_t at)
{
    assert_int_equal(at, size);
    uint32_t zero = 0, ones = 0;
    while (*tokenizer_spelling(&d->tokenizer, zero).data != '0')
        zero++;
    for (uint32_t i = 0; i < size; i++)
        ones += ids[i] != zero;
    return zero + ones % 2;
}

static void check_row(const dataset *d, const corpus *c, const pair *p, solver solve,
                      token_batch *b)
{
    put_pairs(d, c, &p, 32, b);
    const uint32_t size = p->source_length;
    assert_int_equal(b->ids[size], d->roles[ROLE_SEPARATOR]);
    assert_int_equal(*b->lengths, size + p->target_length);
    for (uint32_t at = 0; at < b->shape.length; at++)
        assert_int_equal(b->targets[at], at < size || at >= *b->lengths
                                             ? IGNORED_TARGET
                                             : solve(d, b->ids, size, at));
}

static void check_probe(const char *name, solver solve)
{
    dataset d;
    token_batch b;
    ASSERT_OK(dataset_open(
        &(dataset_spec){.data = {.items = &name, .count = 1}, .reading.framing = SEPARATED}, &d,
        &err));
    ASSERT_OK(batch_create(&d.memory, full_batch(d.task, 1, 32), &b, &err));
    uint32_t longest = 0;
    for (const corpus *c = d.splits; c < d.splits + SPLIT_COUNT; c++) {
        assert_true(c->pairs.count >= 1024);
        LIST_EACH (p, c->pairs) {
            check_row(&d, c, p, solve, &b);
            if (c == &d.splits[SPLIT_GEN])
                assert_true(p->source_length > longest);
            else
                longest = MAX(longest, p->source_length);
        }
    }
    assert_int_not_equal(corpus_hash(&d.splits[SPLIT_VALID]), corpus_hash(&d.splits[SPLIT_TEST]));
    dataset_free(&d);
}

static void only_answers_are_targets_and_each_follows_from_its_row(void **state)
{
    (void)state;
    check_probe("probe:recall", recall);
    check_probe("probe:copy", copy);
    check_probe("probe:parity", parity);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_answers_are_targets_and_each_follows_from_its_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
