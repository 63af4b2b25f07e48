// The matrix kernels, at the shapes and tilings that real cards get.
#include "compiler/plan/probes.h"
#include "support/batched.h"
#include "support/cards.h"
#include "support/cases.h"
#include "support/recurrence.h"

// The formats differ only in their conversions, so each card takes one.
static precision precision_for(card which)
{
    return which == RADEON || which == BATTLEMAGE ? PRECISION_BF16 : PRECISION_F16;
}

static void products_match_in_every_form_and_tile(void **state)
{
    fixture *fx = *state;
    for (card which = GEFORCE; which < CARD_COUNT; which++) {
        play_card(fx, which, precision_for(which));
        ASSERT_OK(target_force(&fx->target, "matmul=cooperative-128", &err));
        check_forms(fx, 130, 137, 131);
        check_form(fx, (product_spec){.rows = 128,
                                      .cols = 256,
                                      .depth = 192,
                                      .a_transposed = true,
                                      .b_transposed = true}); // Whole tiles.
        ASSERT_OK(target_force(&fx->target, "matmul=cooperative-64", &err));
        check_form(fx, (product_spec){.rows = 67,
                                      .cols = 3,
                                      .depth = 7,
                                      .b_transposed = true}); // Less than one step deep.
    }
}

static void fp32_kernels_match_with_few_registers_and_with_many(void **state)
{
    fixture *fx = *state;
    for (card which = GEFORCE; which <= BATTLEMAGE; which++) {
        play_card(fx, which, PRECISION_F16);
        fx->target.precision = PRECISION_F32;
        ASSERT_OK(target_force(&fx->target, "matmul=tiled-128", &err));
        ASSERT_OK(target_force(&fx->target, "attention=tiled", &err));
        check_form(fx, (product_spec){.rows = 130, .cols = 137, .depth = 35, .b_transposed = true});
        check_form(fx, (product_spec){.rows = 128, .cols = 128, .depth = 32, .a_transposed = true});
        check_attention(fx, (attention_spec){
                                .batch = 1, .length = 150, .heads = 1, .kv_heads = 1, .d_head = 8});
    }
}

static tensor *build_sliced(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    graph *g = r->graph;
    tensor *x = op_scale(g, in[0], 1), *weight = op_scale(g, in[1], 1);
    return op_linear(g, op_slice(g, x, ALONG_COLS, 4, 44), op_slice(g, weight, ALONG_COLS, 8, 44),
                     NULL);
}

static void sliced(const op_case *c, double *const *in, double *out)
{
    const size_t width = shape_cols(c->inputs[0]);
    for (size_t row = 0; row < shape_rows(c->inputs[0]); row++)
        for (size_t col = 0; col < shape_rows(c->inputs[1]); col++)
            ref_matmul(in[0] + row * width + 4, false, in[1] + col * width + 8, false, 1, 1, 44,
                       out++);
}

// One starts in the middle of an octet, and the other ends there, beside other data.
static void operands_need_not_fill_their_octets(void **state)
{
    play_card(*state, GEFORCE, PRECISION_F16);
    CHECK_OP(*state, .build = build_sliced, .reference = sliced,
             .inputs = {{2, {37, 56}}, {2, {21, 56}}});
}

static void a_split_depth_is_summed(void **state)
{
    fixture *fx = *state;
    play_card(fx, RADEON, PRECISION_BF16);
    fx->target.device.cores = 96;
    assert_int_equal(check_form(fx, (product_spec){.rows = 33,
                                                   .cols = 40,
                                                   .depth = 2051,
                                                   .a_transposed = true,
                                                   .b_transposed = true}),
                     4); // Two casts, all the parts, and their sum.
}

static void products_match_in_the_tuner_s_tilings(void **state)
{
    static const struct {
        card card;
        const char *tiles;
    } cases[] = {{GEFORCE, "rows=128,cols=256,turn=1,band=2"},
                 {RADEON, "rows=256,cols=128,depth=16,stages=2,splits=3"},
                 {GEFORCE, "rows=64,cols=128,depth=64,threads=256"},
                 {BATTLEMAGE, "rows=128,cols=64,stages=2,turn=1,depth=32"}};
    fixture *fx = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        play_card(fx, cases[i].card, precision_for(cases[i].card));
        ASSERT_OK(target_force(&fx->target,
                               text_format("matmul=cooperative:%s", cases[i].tiles).text, &err));
        check_forms(fx, 259, 261, 131);
    }
}

static void attention_matches_in_the_tuner_s_tilings(void **state)
{
    static const struct {
        card card;
        const char *tiles;
    } cases[] = {{GEFORCE, "turn=1,registers=1"},
                 {GEFORCE, "rows=128,threads=128,registers=1"},
                 {RADEON, "rows=64,cols=64,splits=2"}};
    fixture *fx = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        play_card(fx, cases[i].card, precision_for(cases[i].card));
        ASSERT_OK(target_force(&fx->target,
                               text_format("attention=cooperative:%s", cases[i].tiles).text, &err));
        check_attention(
            fx, (attention_spec){.batch = 2,
                                 .length = 150,
                                 .heads = 2,
                                 .kv_heads = 1,
                                 .d_head = 40,
                                 .rule.window = i == 0 ? 70 : 0,
                                 .step = {.lengths = {150, 33}, .dropout = i == 0 ? 0.3 : 0}});
    }
}

static void the_layouts_are_probed(void **state)
{
    fixture *fx = *state;
    play_card(fx, GEFORCE, PRECISION_BF16);
    bool are_alike;
    ASSERT_OK(probe_layouts(fx->device, &fx->target, &are_alike, &err));
    assert_true(are_alike);
    fx->target.emulated_matrices =
        arena_format(&fx->memory, "#define LAYOUTS_DIFFER\n%s", fx->target.emulated_matrices);
    ASSERT_OK(probe_layouts(fx->device, &fx->target, &are_alike, &err));
    assert_false(are_alike);
}

static void attention_matches_at_the_usual_heads(void **state)
{
    static const struct {
        card card;
        uint32_t d_head;
    } cases[] = {{RADEON, 64},    {RADEON, 128},    {GEFORCE, 96},
                 {GEFORCE, 128},  {BATTLEMAGE, 64}, {BATTLEMAGE, 128},
                 {ALCHEMIST, 64}, {GEFORCE, 256},   {BATTLEMAGE, 200}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        play_card(*state, cases[i].card, precision_for(cases[i].card));
        check_attention(*state, (attention_spec){.batch = 2,
                                                 .length = 150,
                                                 .heads = 1,
                                                 .kv_heads = 1,
                                                 .d_head = cases[i].d_head,
                                                 .step = {.lengths = {150, 33}}});
    }
}

static void attention_matches_with_odd_heads_groups_and_dropout(void **state)
{
    play_card(*state, GEFORCE, PRECISION_F16);
    check_attention(*state, (attention_spec){.batch = 2,
                                             .length = 70,
                                             .heads = 4,
                                             .kv_heads = 2,
                                             .d_head = 20,
                                             .step = {.lengths = {70, 1}, .dropout = 0.3}});
    play_card(*state, BATTLEMAGE, PRECISION_F16);
    check_attention(*state, (attention_spec){.batch = 2,
                                             .length = 37,
                                             .heads = 2,
                                             .kv_heads = 2,
                                             .d_head = 42,
                                             .step = {.bidirectional = true, .lengths = {5, 37}}});
}

enum { RISING_LENGTH = 150, RISING_HEAD = 16 };

// Keys grow along the sequence, so that later strips pass the peaks by far more than the headroom.
// Queries and keys are small integers, which 16 bits hold exactly.
static void rising_inputs(double *q, double *k)
{
    for (size_t i = 0; i < (size_t)RISING_LENGTH * RISING_HEAD; i++) {
        const size_t token = i / RISING_HEAD, channel = i % RISING_HEAD;
        q[i] = channel == 0 ? (double)(token % 5) - 2 : 0;
        k[i] = channel == 0 ? floor((double)token / 40) * 60 + (double)(token % 3) : 0;
    }
}

static tensor *build_rising(rig *r, const op_case *c, tensor **in)
{
    double q[RISING_LENGTH * RISING_HEAD], k[COUNT_OF(q)];
    rising_inputs(q, k);
    return op_attention(r->graph, rig_input(r, c->inputs[0], q), rig_input(r, c->inputs[0], k),
                        in[0], (attention_options){.d_head = RISING_HEAD, .scale = 1});
}

static void rising(const op_case *c, double *const *in, double *out)
{
    double q[RISING_LENGTH * RISING_HEAD], k[COUNT_OF(q)];
    rising_inputs(q, k);
    ref_attention(&(ref_attention_spec){.batch = 1,
                                        .length = RISING_LENGTH,
                                        .heads = 1,
                                        .kv_heads = 1,
                                        .d_head = RISING_HEAD,
                                        .scale = 1,
                                        .causal = true,
                                        .lengths = c->step.lengths},
                  q, k, in[0], out);
}

static void peaks_follow_scores_that_rise_by_hundreds(void **state)
{
    for (card which = GEFORCE; which <= BATTLEMAGE; which++) {
        play_card(*state, which, PRECISION_F16);
        CHECK_OP(*state, .build = build_rising, .reference = rising,
                 .inputs = {TFVK_SHAPE(1, RISING_LENGTH, RISING_HEAD)},
                 .step.lengths = {RISING_LENGTH});
    }
}

static void attention_options_and_experts_match(void **state)
{
    for (card which = GEFORCE; which <= BATTLEMAGE; which++) {
        play_card(*state, which, precision_for(which));
        check_attention_options(*state);
        check_experts(
            *state, (experts_spec){.tokens = 171, .choices = 2, .experts = 5, .in = 19, .out = 37});
    }
}

static void batched_products_and_recurrences_match(void **state)
{
    for (card which = RADEON; which < CARD_COUNT; which++) {
        play_card(*state, which, precision_for(which));
        ASSERT_OK(target_force(&((fixture *)*state)->target, "recurrence=cooperative", &err));
        check_recurrence(*state, (recurrence_spec){.heads = 2,
                                                   .key_heads = 1,
                                                   .d_key = 20,
                                                   .d_value = 24,
                                                   .delta = true,
                                                   .by_channel = which == GEFORCE,
                                                   .lengths = {37, 18}});
    }
    check_head_linear(*state, 70, 3, 21, 40);
    check_stacked(*state, 3, 35, 18, 41);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(products_match_in_every_form_and_tile),
        DEVICE_TEST(fp32_kernels_match_with_few_registers_and_with_many),
        DEVICE_TEST(operands_need_not_fill_their_octets),
        DEVICE_TEST(a_split_depth_is_summed),
        DEVICE_TEST(products_match_in_the_tuner_s_tilings),
        DEVICE_TEST(attention_matches_in_the_tuner_s_tilings),
        DEVICE_TEST(the_layouts_are_probed),
        DEVICE_TEST(attention_matches_at_the_usual_heads),
        DEVICE_TEST(attention_matches_with_odd_heads_groups_and_dropout),
        DEVICE_TEST(peaks_follow_scores_that_rise_by_hundreds),
        DEVICE_TEST(attention_options_and_experts_match),
        DEVICE_TEST(batched_products_and_recurrences_match),
    };
    prepare_for_cards();
    return RUN_DEVICE_TESTS(tests);
}
