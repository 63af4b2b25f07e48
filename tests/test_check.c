// `tfvk check`, on sound blocks and on broken ones.
#include "support/command.h"

// A failed check is a failed command.
static void assert_passes(const char *flags, size_t checks)
{
    const json_t *results = tfvk_results("check %s %s", flags, device_flag());
    assert_true(json_array_size(results) > 0);
    for (size_t i = 0; i < json_array_size(results); i++) {
        assert_int_equal(json_array_size(value_at(json_array_get(results, i), "checks")), checks);
        assert_true(number_at(json_array_get(results, i), "activations.1.rms") > 0);
    }
}

static void the_shipped_blocks_and_the_examples_pass(void **state)
{
    (void)state;
    assert_passes("--block standard --block deep-narrow:context=19 --block simplified:context=53",
                  10);
    assert_passes(path_format("--context 41 --block '%s:norm=rms,positions=rope' --block '%s'",
                              built_file("lib/tfvk/examples/grouped-attention" LIBRARY_SUFFIX).text,
                              built_file("lib/tfvk/examples/short-conv" LIBRARY_SUFFIX).text)
                      .text,
                  10);
}

static void they_pass_in_16_bits_and_when_recomputed(void **state)
{
    (void)state;
    assert_passes("--context 41 --block simplified --precision f16 --recompute", 10);
    assert_passes("--context 41 --block standard --precision bf16", 10);
}

static void they_pass_as_encoders_and_as_encoder_decoders(void **state)
{
    (void)state;
    assert_passes("--context 41 --task masked --block standard --block simplified", 8);
    assert_passes("--context 41 --task seq2seq --layers 1 --block standard:positions=rope", 10);
    assert_tfvk_fails(2, "has no cross-attention", "check --task seq2seq --block simplified");
}

static void an_operation_with_no_history_still_decodes(void **state)
{
    (void)state;
    assert_passes(path_format("--context 19 --block '%s'",
                              built_file("tests/plugins/broken" LIBRARY_SUFFIX).text)
                      .text,
                  10);
}

static void each_fault_is_caught_by_its_check_and_named(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"finite", "layer 0, mul"},
        {"written", "operation mixer, output 0 of kernel shift: element 5"},
        {"repeatable", "layer 0, mul"},
        {"causal", "layer 0, operation mixer"},
        {"rows", "layer 0, add"},
        {"padding", "layer 0, operation mixer"},
        {"decoding", "operation mixer"},
        {"gradients", "layers.1.norm.bias"},
        {"gradients", "backward of layer 1, operation mixer"},
        {"used", "layers.0.spare"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const outcome result = tfvk("check --context 19 --block '%s:fault=%s' %s",
                                    built_file("tests/plugins/broken" LIBRARY_SUFFIX).text,
                                    faults[i][0], device_flag());
        assert_int_equal(result.status, 1);
        assert_contains(result.out, path_format("FAILED  %s", faults[i][0]).text);
        assert_contains(result.err, path_format("fails the check '%s'", faults[i][0]).text);
        assert_contains(result.err, faults[i][1]);
    }
}

static void by_default_it_crosses_tiles_and_windows(void **state)
{
    (void)state;
    const path plugin = built_file("tests/plugins/broken" LIBRARY_SUFFIX);
    const outcome late = tfvk("check --block '%s:fault=late-leak' %s", plugin.text, device_flag());
    assert_contains(late.err, "the first 33 tokens' results change with later tokens");
    const outcome past = tfvk("check --batch 2 --layers 1 --block '%s:fault=leak-past-window' %s",
                              plugin.text, device_flag());
    assert_contains(past.out, "with 300 tokens");
    assert_contains(past.err, "fails the check 'causal'");
}

static void a_checkpoint_is_measured_at_its_own_weights(void **state)
{
    (void)state;
    const path folder = parity_file("standard-pre", "");
    const double saved = number_at(
        tfvk_results("check --model '%s' %s", folder.text, device_flag()), "0.activations.0.rms");
    const double fresh =
        number_at(tfvk_results("check --context 19 %s", device_flag()), "0.activations.0.rms");
    assert_true(saved > 5 * fresh);
}

static void a_refusal_names_the_line_and_the_tensors(void **state)
{
    (void)state;
    const path plugin = built_file("tests/plugins/broken" LIBRARY_SUFFIX);
    const outcome result = tfvk("params --preset check --block '%s:fault=shapes'", plugin.text);
    assert_contains(result.err, "block broken: broken.c:");
    assert_contains(result.err,
                    "add was given the layer's input [1, 1, 32] and a value from ffn.up [1, 1, 5]");
    assert_tfvk_fails(2, "attention needs the layer's own batch and length, [3, 19, channels]",
                      "run --dry-run --preset check --block '%s:fault=folded' %s", plugin.text,
                      device_flag());
}

static void the_template_gives_the_standard_blocks_losses(void **state)
{
    (void)state;
    const json_t *runs =
        tfvk_results("run --preset check --dropout 0.1 --steps 5 --block standard --block '%s' %s",
                     built_file("tests/templates/unedited" LIBRARY_SUFFIX).text, device_flag());
    assert_int_equal(json_array_size(value_at(runs, "0.losses")), 5);
    assert_true(json_equal(value_at(runs, "0.losses"), value_at(runs, "1.losses")));
}

static void a_kernel_is_held_to_its_declaration(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"constants",
         "kernel shift: its constants_size is 12, and its code's TFVK_CONSTANTS take 16"},
        {"outputs", "binding 2 is an output, and its code lacks it"},
        {"bindings", "binding 0 is an output, and its code only reads it"},
        {"cut-short", "cut short"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_tfvk_fails(2, faults[i][1], "params --block '%s:fault=%s'",
                          built_file("tests/plugins/broken" LIBRARY_SUFFIX).text, faults[i][0]);
}

static void a_plugin_that_cannot_load_is_named_and_the_others_load(void **state)
{
    (void)state;
    input_file twin;
    ASSERT_OK(file_open(built_file("lib/tfvk/plugins/standard" LIBRARY_SUFFIX).text, &twin, &err));
    write_scratch("more/twin" LIBRARY_SUFFIX, twin.content.data, twin.content.size);
    write_scratch("more/text" LIBRARY_SUFFIX, "hello", 5);
    file_close(&twin);
    set_command_environment(path_format("TFVK_PLUGIN_PATH='%s" PATH_LIST_SEPARATOR "%s'",
                                        built_file("tests/plugins").text, scratch_file("more").text)
                                .text);
    const outcome result = tfvk("blocks");
    set_command_environment("");
#ifndef _WIN32
    assert_contains(result.err, "unresolved.so: undefined symbol: nowhere_defined");
#endif
    assert_contains(result.err, "future" LIBRARY_SUFFIX ": it was built for ABI");
    assert_contains(result.err, "twin" LIBRARY_SUFFIX ": block standard already comes from");
    assert_contains(result.err, "text" LIBRARY_SUFFIX ": ");
    assert_contains(result.out, "broken:");
}

static void new_never_overwrites_and_needs_a_plain_name(void **state)
{
    (void)state;
    assert_int_equal(
        json_array_size(
            value_at(tfvk_results("new '%s' --with-kernel", scratch_file("mine").text), "0.files")),
        4);
    assert_tfvk_fails(2, "is not empty", "new '%s'", scratch_file("mine").text);
    assert_tfvk_fails(2, "cannot name a block", "new '%s'", scratch_file("a\"b").text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_blocks_and_the_examples_pass),
        cmocka_unit_test(they_pass_in_16_bits_and_when_recomputed),
        cmocka_unit_test(they_pass_as_encoders_and_as_encoder_decoders),
        cmocka_unit_test(an_operation_with_no_history_still_decodes),
        cmocka_unit_test(each_fault_is_caught_by_its_check_and_named),
        cmocka_unit_test(by_default_it_crosses_tiles_and_windows),
        cmocka_unit_test(a_checkpoint_is_measured_at_its_own_weights),
        cmocka_unit_test(a_refusal_names_the_line_and_the_tensors),
        cmocka_unit_test(the_template_gives_the_standard_blocks_losses),
        cmocka_unit_test(a_kernel_is_held_to_its_declaration),
        cmocka_unit_test(a_plugin_that_cannot_load_is_named_and_the_others_load),
        cmocka_unit_test(new_never_overwrites_and_needs_a_plain_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
