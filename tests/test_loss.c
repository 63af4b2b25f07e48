#include "support/op_check.h"

enum { CHANNELS = 6 };

typedef struct loss_spec {
    uint32_t rows, vocab, rows_in_chunk;
    double std;
} loss_spec;

// Turns logits into their gradient, times `scale`, and returns the sum of the losses.
static double differentiate(double *logits, const uint32_t *targets, loss_spec s, double scale)
{
    double sum = 0;
    for (uint32_t row = 0; row < s.rows; row++, logits += s.vocab) {
        const bool counts = targets[row] != IGNORED_TARGET;
        const double log_total = ref_cross_entropy(logits, s.vocab, 0) + logits[0];
        sum += counts ? ref_cross_entropy(logits, s.vocab, targets[row]) : 0;
        for (uint32_t i = 0; i < s.vocab; i++)
            logits[i] = counts ? scale * (exp(logits[i] - log_total) - (i == targets[row])) : 0;
    }
    return sum;
}

// Returns the plan's memory.
static uint64_t check_loss(fixture *fx, loss_spec s)
{
    const tfvk_shape x_shape = TFVK_SHAPE(s.rows, CHANNELS);
    const tfvk_shape weight_shape = TFVK_SHAPE(s.vocab, CHANNELS);
    const double *x = random_values(fx, shape_elements(x_shape), s.std);
    const double *weight = random_values(fx, shape_elements(weight_shape), 1);
    const double scale = 4;
    uint32_t *targets = test_alloc(fx, s.rows, sizeof *targets);
    for (uint32_t row = 0; row < s.rows; row++)
        targets[row] = row % 5 == 4 ? IGNORED_TARGET
                       : row == 0   ? s.vocab - 1
                                    : (uint32_t)rng_below(&fx->random, s.vocab);

    rig r;
    rig_open(&r, fx, (step_spec){0});
    const head_loss head = op_head_loss(
        r.graph, rig_input(&r, x_shape, x), rig_input(&r, weight_shape, weight),
        (head_loss_options){.targets = rig_words(&r, targets, s.rows),
                            .loss_scale = rig_input(&r, TFVK_SHAPE(1), &scale),
                            .gradients = true,
                            .chunk_bytes = (uint64_t)s.rows_in_chunk * 16 * quads_of(s.vocab)});
    const gpu_span loss = rig_output(&r, head.loss), dx = rig_output(&r, head.dx),
                   dweight = rig_output(&r, head.dweight);
    rig_run(&r);

    const double tolerance = fx->target.precision == PRECISION_F32 ? 1 : 100; // Times fp32's.
    double *logits = test_alloc(fx, (size_t)s.rows * s.vocab, sizeof *logits);
    double *want = test_alloc(fx, (size_t)MAX(s.rows, s.vocab) * CHANNELS, sizeof *want);
    ref_matmul(x, false, weight, false, s.rows, s.vocab, CHANNELS, logits);
    *want = differentiate(logits, targets, s, scale);
    assert_all_close("loss", rig_read(&r, loss, TFVK_SHAPE(1)), want, 1, 2e-5 * tolerance);
    ref_matmul(logits, false, weight, true, s.rows, CHANNELS, s.vocab, want);
    assert_all_close("dx", rig_read(&r, dx, x_shape), want, shape_elements(x_shape),
                     1e-4 * tolerance);
    ref_matmul(logits, true, x, true, s.vocab, CHANNELS, s.rows, want);
    assert_all_close("dweight", rig_read(&r, dweight, weight_shape), want,
                     shape_elements(weight_shape), 1e-4 * tolerance);
    const uint64_t memory = r.plan.schedule.bytes;
    rig_close(&r);
    return memory;
}

static void loss_and_gradients_match_whole_and_in_chunks(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_ROWS) {
        check_loss(fx, (loss_spec){.rows = 1, .vocab = 2, .rows_in_chunk = 1, .std = 1});
        check_loss(fx, (loss_spec){.rows = 37, .vocab = 131, .rows_in_chunk = 37, .std = 1});
        check_loss(fx, (loss_spec){.rows = 37, .vocab = 131, .rows_in_chunk = 3, .std = 1});
        check_loss(fx, (loss_spec){.rows = 6, .vocab = 50257, .rows_in_chunk = 4, .std = 1});
    }
}

// Rows that end in the first and in the second half of their last 16 bytes.
static void sixteen_bit_logits_match(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    EACH_VARIANT (&fx->target, CHOICE_ROWS) {
        check_loss(fx, (loss_spec){.rows = 37, .vocab = 131, .rows_in_chunk = 37, .std = 1});
        check_loss(fx, (loss_spec){.rows = 6, .vocab = 20007, .rows_in_chunk = 2, .std = 1});
    }
}

static void logits_of_ten_thousand_stay_finite(void **state)
{
    check_loss(*state, (loss_spec){.rows = 9, .vocab = 37, .rows_in_chunk = 9, .std = 1e4});
}

static void a_large_vocabulary_never_has_all_its_logits_held(void **state)
{
    const loss_spec s = {.rows = 2048, .vocab = 8191, .rows_in_chunk = 128, .std = 1};
    assert_true(check_loss(*state, s) < (uint64_t)s.rows * s.vocab * sizeof(float) / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(loss_and_gradients_match_whole_and_in_chunks),
        DEVICE_TEST(sixteen_bit_logits_match),
        DEVICE_TEST(logits_of_ten_thousand_stay_finite),
        DEVICE_TEST(a_large_vocabulary_never_has_all_its_logits_held),
    };
    return RUN_DEVICE_TESTS(tests);
}
