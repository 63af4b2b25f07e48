// The parity cases, through the command.
#include "support/command.h"
#include "support/fixture.h"
#include "support/parity.h"

static void check_case(const char *name, const char *flags, precision used, bool gradients)
{
    const path dump = scratch_file("dump.safetensors");
    tfvk_results("run --model '%s' --tokens '%s' --dump '%s' --precision %s %s %s",
                 parity_file(name, "").text, parity_file(name, "tokens.safetensors").text,
                 dump.text, choice_name(PRECISION_NAMES, used).text, flags, device_flag());
    assert_dump_matches(dump.text, name, used, gradients);
}

static label variant_flag(const variant *v, choice_kind kind)
{
    return text_format("--variant %s=%s", choice_name(CHOICE_NAMES, kind).text, v->name);
}

// The kinds of choice are independent, so each round forces the next variant of every kind. The
// sizes of a kernel are slow to compile, so they share out the cases that their kind ran whole.
static void every_case_passes_with_each_variant_forced(void **state)
{
    target *t = &((fixture *)*state)->target;
    bool is_done[CHOICE_COUNT] = {0};
    for (size_t sizes = 0; !is_done[CHOICE_MATMUL];) {
        is_done[CHOICE_MATMUL] = !force_next_variant(t, CHOICE_MATMUL);
        const variant *product = t->forced[CHOICE_MATMUL];
        const bool is_size = !is_done[CHOICE_MATMUL] && strchr(product->name, '-');
        path flags = path_format(
            "%s", is_done[CHOICE_MATMUL] ? "" : variant_flag(product, CHOICE_MATMUL).text);
        for (choice_kind kind = CHOICE_MATMUL + 1; kind < CHOICE_COUNT && !is_size; kind++) {
            is_done[kind] = is_done[kind] || !force_next_variant(t, kind);
            if (!is_done[kind])
                flags = path_format("%s %s", flags.text, variant_flag(t->forced[kind], kind).text);
        }
        print_message("%s\n", flags.text);
        for (size_t i = is_size ? sizes++ % 3 : 0; *flags.text && i < COUNT_OF(parity_cases);
             i += is_size ? 3 : 1)
            check_case(parity_cases[i], flags.text, PRECISION_F32, true);
    }
    for (choice_kind kind = 0; kind < CHOICE_COUNT; kind++)
        assert_true(is_done[kind] || !force_next_variant(t, kind));
}

static void every_case_passes_in_16_bits(void **state)
{
    (void)state;
    for (precision format = PRECISION_F16; format < PRECISION_COUNT; format++)
        for (size_t i = 0; i < COUNT_OF(parity_cases); i++)
            check_case(parity_cases[i], "", format, true);
}

static void imported_padded_and_encoder_decoder_models_match_their_own_libraries(void **state)
{
    fixture *fx = *state;
    static const char *const cases[] = {"hf-gpt2", "hf-bert", "seq2seq"};
    for (int half = 0; half < 2; half++) {
        fx->target.precision = half ? PRECISION_F16 : PRECISION_F32;
        EACH_VARIANT (&fx->target, CHOICE_ATTENTION) {
            const variant *engine = fx->target.forced[CHOICE_ATTENTION];
            for (size_t i = 0; i < COUNT_OF(cases) && (!half || engine->lacks == lacks_matrices);
                 i++)
                check_case(cases[i], text_format("--variant attention=%s", engine->name).text,
                           fx->target.precision, true);
        }
    }
}

static void inference_dumps_no_gradients(void **state)
{
    (void)state;
    check_case("simplified-sas", "--mode infer", PRECISION_F32, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(every_case_passes_with_each_variant_forced),
        DEVICE_TEST(every_case_passes_in_16_bits),
        DEVICE_TEST(imported_padded_and_encoder_decoder_models_match_their_own_libraries),
        DEVICE_TEST(inference_dumps_no_gradients),
    };
    return RUN_DEVICE_TESTS(tests);
}
