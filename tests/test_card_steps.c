// Whole steps on the matrix kernels, at real cards' shapes.
#include "support/cards.h"
#include "support/trial.h"

// In bf16 the simplified cases' gradients cannot be held: see assert_dump_matches.
static const char *case_for(precision format)
{
    return format == PRECISION_F16 ? "simplified-sas-p" : "standard-pre";
}

static void check_training(fixture *fx, card which, precision format)
{
    play_card(fx, which, format);
    trial s;
    open_case(&s, fx, case_for(format), 0);
    assert_pass_matches(&s, case_for(format));
    train(&s, 0);
    assert_adamw_losses(&s, case_for(format));
    close_case(&s);
}

static void every_shape_trains(void **state)
{
    check_training(*state, GEFORCE, PRECISION_F16);
    check_training(*state, BATTLEMAGE, PRECISION_BF16);
    check_training(*state, ALCHEMIST, PRECISION_F16);
}

static void decoding_matches(void **state)
{
    static const card cards[] = {GEFORCE, BATTLEMAGE};
    ARRAY_EACH (which, cards, COUNT_OF(cards)) {
        const precision format = *which == GEFORCE ? PRECISION_F16 : PRECISION_BF16;
        play_card(*state, *which, format);
        trial s;
        open_case(&s, *state, case_for(format), 0);
        assert_decoding_matches(&s, *state, case_for(format));
        close_case(&s);
    }
}

// The same batch twice, each at half the weight, is the same step.
static void accumulating_matches(void **state)
{
    play_card(*state, GEFORCE, PRECISION_F16);
    trial s;
    open_case(&s, *state, case_for(PRECISION_F16), 0);
    const optimizer_options options = optimizer_defaults();
    const token_batch twice[] = {s.tokens, s.tokens};
    ASSERT_OK(trainer_create(&s.plans, (muon_options){0}, 0, &s.trainer, &err));
    ARRAY_EACH (loss, s.losses, COUNT_OF(s.losses)) {
        step_result result;
        ASSERT_OK(
            trainer_submit_gradients(&s.trainer, (step_work){.parts = twice, .count = 2}, &err));
        ASSERT_OK(trainer_submit_update(&s.trainer, &options, &err));
        ASSERT_OK(trainer_collect(&s.trainer, &result, &err));
        *loss = result.loss;
    }
    assert_adamw_losses(&s, case_for(PRECISION_F16));
    close_case(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(every_shape_trains),
        DEVICE_TEST(decoding_matches),
        DEVICE_TEST(accumulating_matches),
    };
    prepare_for_cards();
    return RUN_DEVICE_TESTS(tests);
}
