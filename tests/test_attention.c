#include "support/cases.h"

static void check_variants(fixture *fx, attention_spec a)
{
    EACH_VARIANT (&fx->target, CHOICE_ATTENTION)
        check_attention(fx, a);
}

static void any_length_matches(void **state)
{
    static const uint32_t lengths[] = {1, 2, 17, 64, 65, 150};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_variants(
            *state, (attention_spec){
                        .batch = 2, .length = lengths[i], .heads = 3, .kv_heads = 3, .d_head = 8});
}

static void any_head_size_matches(void **state)
{
    static const uint32_t sizes[] = {1, 7, 64, 100, 256};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_variants(
            *state, (attention_spec){
                        .batch = 1, .length = 37, .heads = 2, .kv_heads = 2, .d_head = sizes[i]});
}

static void f16_matches(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    check_variants(fx, (attention_spec){.batch = 2,
                                        .length = 150,
                                        .heads = 4,
                                        .kv_heads = 2,
                                        .d_head = 8,
                                        .step = {.lengths = {150, 33}}});
    check_variants(fx, (attention_spec){.batch = 1,
                                        .length = 70,
                                        .heads = 2,
                                        .kv_heads = 2,
                                        .d_head = 42,
                                        .step = {.bidirectional = true}});
}

static void bf16_matches(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_BF16;
    check_variants(fx, (attention_spec){.batch = 2,
                                        .length = 70,
                                        .heads = 2,
                                        .kv_heads = 2,
                                        .d_head = 7,
                                        .step = {.lengths = {70, 33}}});
}

static void key_heads_serve_groups_of_query_heads(void **state)
{
    check_variants(
        *state, (attention_spec){.batch = 2, .length = 21, .heads = 6, .kv_heads = 2, .d_head = 8});
    check_variants(
        *state, (attention_spec){.batch = 1, .length = 21, .heads = 3, .kv_heads = 1, .d_head = 7});
}

static void padding_is_never_seen_under_either_mask(void **state)
{
    check_variants(*state, (attention_spec){.batch = 3,
                                            .length = 70,
                                            .heads = 2,
                                            .kv_heads = 2,
                                            .d_head = 8,
                                            .step = {.lengths = {1, 70, 33}}});
    check_variants(*state,
                   (attention_spec){.batch = 3,
                                    .length = 70,
                                    .heads = 2,
                                    .kv_heads = 2,
                                    .d_head = 8,
                                    .step = {.bidirectional = true, .lengths = {1, 70, 33}}});
}

static void dropout_is_drawn_alike_forward_and_backward(void **state)
{
    check_variants(*state, (attention_spec){.batch = 2,
                                            .length = 37,
                                            .heads = 2,
                                            .kv_heads = 2,
                                            .d_head = 8,
                                            .step = {.dropout = 0.3}});
}

static void scores_of_ten_thousand_stay_finite(void **state)
{
    check_variants(*state, (attention_spec){.batch = 1,
                                            .length = 70,
                                            .heads = 2,
                                            .kv_heads = 2,
                                            .d_head = 8,
                                            .scale = 1e4,
                                            .forward_only = true});
}

static void a_batch_larger_than_a_binding_is_cut(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 4 * KIB;
    check_variants(fx, (attention_spec){.batch = 5,
                                        .length = 21,
                                        .heads = 2,
                                        .kv_heads = 2,
                                        .d_head = 8,
                                        .step = {.lengths = {3, 21, 9, 20, 1}, .dropout = 0.3}});
}

static void every_option_matches(void **state)
{
    fixture *fx = *state;
    EACH_VARIANT (&fx->target, CHOICE_ATTENTION)
        check_attention_options(fx);
    fx->target.precision = PRECISION_F16;
    EACH_VARIANT (&fx->target, CHOICE_ATTENTION)
        if (fx->target.forced[CHOICE_ATTENTION]->lacks == lacks_matrices)
            check_attention_options(fx);
}

static void sink_tokens_and_a_bias_match_both_ways_and_in_pieces(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 40 * KIB;
    check_variants(
        fx, (attention_spec){
                .batch = 5,
                .length = 90,
                .heads = 2,
                .kv_heads = 2,
                .d_head = 8,
                .rule = {.window = 2, .sink_tokens = 35},
                .distances = 30,
                .step = {.bidirectional = true, .lengths = {90, 20, 50, 1, 89}, .dropout = 0.3}});
}

static void skipped_variants_are_counted(void **state)
{
    count_skipped_variants(*state, CHOICE_ATTENTION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(skipped_variants_are_counted),
        DEVICE_TEST(any_length_matches),
        DEVICE_TEST(any_head_size_matches),
        DEVICE_TEST(f16_matches),
        DEVICE_TEST(bf16_matches),
        DEVICE_TEST(key_heads_serve_groups_of_query_heads),
        DEVICE_TEST(padding_is_never_seen_under_either_mask),
        DEVICE_TEST(dropout_is_drawn_alike_forward_and_backward),
        DEVICE_TEST(scores_of_ten_thousand_stay_finite),
        DEVICE_TEST(a_batch_larger_than_a_binding_is_cut),
        DEVICE_TEST(every_option_matches),
        DEVICE_TEST(sink_tokens_and_a_bias_match_both_ways_and_in_pieces),
    };
    return RUN_DEVICE_TESTS(tests);
}
