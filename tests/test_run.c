// `tfvk run` and its neighbours, as people use them.
#include "io/safetensors.h"
#include "support/command.h"

#define SMALL "--d-model 32 --layers 2 --context 16 --heads 4 --batch 8"

static void every_block_learns_the_built_in_text(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("run --block standard --block simplified --block deep-narrow " SMALL
                     " --steps 600 --lr 2e-3 --warmup 20 %s",
                     device_flag());
    assert_int_equal(json_array_size(results), 3);
    for (size_t i = 0; i < 3; i++) {
        const json_t *result = json_array_get(results, i);
        assert_near("the first loss", number_at(result, "loss_first"), log(256), 0.2);
        assert_true(number_at(result, "loss_last") < 2);
        assert_true(number_at(result, "tokens_per_second") > 0);
        assert_true(number_at(result, "peak_device_bytes") > 16 * number_at(result, "parameters"));
        assert_string_equal(json_string_value(value_at(result, "mode")), "train");
        assert_true(json_string_length(value_at(result, "device.name")) > 0);
    }
}

static void every_kind_of_positions_learns_and_differs(void **state)
{
    (void)state;
    const json_t *results = tfvk_results(
        "run " SMALL " --positions learned,none,sinusoidal,rope --steps 60 --lr 1e-2 %s",
        device_flag());
    for (size_t i = 0; i < 4; i++) {
        const double last = number_at(json_array_get(results, i), "loss_last");
        assert_true(last < 3.2 &&
                    last != number_at(json_array_get(results, (i + 1) % 4), "loss_last"));
    }
}

static void people_see_parameters_loss_speed_memory_and_device(void **state)
{
    (void)state;
    const outcome result = tfvk("run --block simplified " SMALL " --steps 3 %s", device_flag());
    static const char *const wanted[] = {"against standard's", "loss", "tokens/s", "on the device",
                                         "device  "};
    assert_int_equal(result.status, 0);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_contains(result.out, wanted[i]);
}

static void text_trains_alike_however_it_was_saved(void **state)
{
    (void)state;
    static const char clean[] = "one line\nand then another\n";
    static const char windows[] = "\xef\xbb\xbfone line\r\nand then another";
    static const char command[] = "run " SMALL " --steps 2 --data '%s' %s";
    const double want = number_at(
        tfvk_results(command, write_scratch("clean", clean, strlen(clean)).text, device_flag()),
        "0.loss_last");
    assert_true(
        want ==
        number_at(tfvk_results(command, write_scratch("windows", windows, strlen(windows)).text,
                               device_flag()),
                  "0.loss_last"));
}

static void activations_grow_linearly_with_length(void **state)
{
    (void)state;
    const json_t *results = tfvk_results("run --d-model 16 --heads 2 --layers 1 --batch 1 --steps "
                                         "1 --positions none --context 512,5120 %s",
                                         device_flag());
    assert_true(number_at(results, "1.peak_device_bytes") <
                10 * number_at(results, "0.peak_device_bytes"));
}

// Each layer keeps 12 tensors of the stream's size for the backward pass, and its gradients' memory
// holds some of them.
static void a_layer_keeps_no_activation_and_gradients_lend_their_memory(void **state)
{
    (void)state;
    const json_t *results = tfvk_results(
        "run --d-model 64 --context 64 --batch 2 --layers 4,12 --steps 1 %s", device_flag());
    const double state_bytes =
        16 * (number_at(results, "1.parameters") - number_at(results, "0.parameters"));
    const double added = number_at(results, "1.peak_device_bytes") -
                         number_at(results, "0.peak_device_bytes") - state_bytes;
    assert_true(added / 8 < 11 * (2 * 64 * 64 * sizeof(float)));
}

static void divergence_is_an_error_and_no_result(void **state)
{
    (void)state;
    assert_tfvk_fails(1, "diverged at step",
                      "run " SMALL " --lr 1000 --clip 0 --steps 60 --json %s", device_flag());
}

static void decoding_scores_the_same_tokens_as_a_full_pass(void **state)
{
    (void)state;
    static const char command[] = "run --model '%s' --tokens '%s' %s %s";
    const path model = parity_file("simplified-sas-p", ""),
               tokens = parity_file("simplified-sas-p", "tokens.safetensors");
    const json_t *results =
        tfvk_results(command, model.text, tokens.text, "--mode infer --steps 1", device_flag());
    const double whole = number_at(results, "0.loss_first"),
                 length = number_at(results, "0.length");
    results = tfvk_results(command, model.text, tokens.text,
                           path_format("--mode decode --steps %g", length).text, device_flag());
    double sum = 0;
    for (size_t i = 0; i < (size_t)length; i++)
        sum += number_at(results, path_format("0.losses.%zu", i).text);
    assert_near("the mean loss", sum / length, whole, 1e-4);
}

static void token_types_count_with_and_without_a_dump(void **state)
{
    (void)state;
    safetensors expected;
    float wanted;
    ASSERT_OK(
        safetensors_open(parity_file("hf-bert", "expected.safetensors").text, &expected, &err));
    ASSERT_OK(stored_floats(safetensors_find(&expected, "loss"), &wanted, &err));
    safetensors_close(&expected);
    static const char *const modes[] = {"train", "infer"};
    ARRAY_EACH (mode, modes, COUNT_OF(modes)) {
        const json_t *results =
            tfvk_results("run --model '%s' --tokens '%s' --steps 1 --mode %s %s",
                         parity_file("hf-bert", "").text,
                         parity_file("hf-bert", "tokens.safetensors").text, *mode, device_flag());
        assert_near("the loss", number_at(results, "0.loss_first"), wanted, 1e-5);
    }
}

static void devices_and_blocks_are_listed(void **state)
{
    (void)state;
    const json_t *devices = tfvk_results("devices");
    static const char *const keys[] = {"0.name", "0.vendor", "0.type", "0.driver"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_true(json_string_length(value_at(devices, keys[i])) > 0);
    const json_t *blocks = tfvk_results("blocks");
    assert_string_equal(json_string_value(value_at(blocks, "1.name")), "simplified");
    assert_string_equal(json_string_value(value_at(blocks, "1.options.0.default")), "sas-p");
}

static void every_command_has_help(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "run",      "bench", "report",   "new",    "check",  "train",   "sweep", "eval",
        "generate", "fill",  "tokenize", "params", "blocks", "devices", "tune",  "kernels"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(tfvk("--help").out, commands[i]);
        assert_contains(tfvk("%s --help", commands[i]).out, "--json");
    }
    assert_string_equal(tfvk("--version").out, "tfvk " TFVK_VERSION "\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_block_learns_the_built_in_text),
        cmocka_unit_test(every_kind_of_positions_learns_and_differs),
        cmocka_unit_test(people_see_parameters_loss_speed_memory_and_device),
        cmocka_unit_test(text_trains_alike_however_it_was_saved),
        cmocka_unit_test(activations_grow_linearly_with_length),
        cmocka_unit_test(a_layer_keeps_no_activation_and_gradients_lend_their_memory),
        cmocka_unit_test(divergence_is_an_error_and_no_result),
        cmocka_unit_test(decoding_scores_the_same_tokens_as_a_full_pass),
        cmocka_unit_test(token_types_count_with_and_without_a_dump),
        cmocka_unit_test(devices_and_blocks_are_listed),
        cmocka_unit_test(every_command_has_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
