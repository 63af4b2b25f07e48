#include "support/recurrence.h"
#include "support/test.h"

static void check_forms(fixture *fx, recurrence_spec s)
{
    for (int form = 0; form < 5; form++) {
        s.by_channel = form & 1;
        s.delta = form & 2;
        s.scales = form & 4;
        check_recurrence(fx, s);
    }
}

static void every_form_matches_at_ragged_lengths_with_padding(void **state)
{
    static const uint32_t lengths[][2] = {{1, 1}, {16, 3}, {75, 32}};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_forms(*state, (recurrence_spec){.heads = 3,
                                              .key_heads = 3,
                                              .d_key = 8,
                                              .d_value = 8,
                                              .lengths = {lengths[i][0], lengths[i][1]}});
}

// Over one chunk, the state shrinks by far more than fp32 can hold.
static void strong_decays_match(void **state)
{
    check_forms(*state, (recurrence_spec){.heads = 3,
                                          .key_heads = 3,
                                          .d_key = 8,
                                          .d_value = 8,
                                          .decay = 25,
                                          .lengths = {50, 17}});
}

static void heads_of_any_width_share_their_keys(void **state)
{
    check_forms(*state,
                (recurrence_spec){
                    .heads = 4, .key_heads = 2, .d_key = 37, .d_value = 19, .lengths = {35, 20}});
}

static void every_variant_matches_in_16_bits(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    count_skipped_variants(fx, CHOICE_RECURRENCE);
    EACH_VARIANT (&fx->target, CHOICE_RECURRENCE)
        check_forms(
            fx, (recurrence_spec){
                    .heads = 2, .key_heads = 2, .d_key = 32, .d_value = 20, .lengths = {70, 33}});
}

static void a_batch_larger_than_a_binding_is_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 24 * KIB;
    check_recurrence(fx, (recurrence_spec){.heads = 3,
                                           .key_heads = 3,
                                           .d_key = 8,
                                           .d_value = 8,
                                           .delta = true,
                                           .lengths = {40, 9}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(every_form_matches_at_ragged_lengths_with_padding),
        DEVICE_TEST(strong_decays_match),
        DEVICE_TEST(heads_of_any_width_share_their_keys),
        DEVICE_TEST(every_variant_matches_in_16_bits),
        DEVICE_TEST(a_batch_larger_than_a_binding_is_cut),
    };
    return RUN_DEVICE_TESTS(tests);
}
