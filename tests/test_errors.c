// Bad input gets one clear line and the right status.
#include "support/command.h"

#include <unistd.h>

static void bad_usage_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"walk", "unknown command 'walk'"},
        {"run --frobnicate", "unknown flag --frobnicate"},
        {"run --d_model 8", "did you mean --d-model?"},
        {"run --step 3", "did you mean --steps?"},
        {"run -x", "unknown flag -x"},
        {"run --json=1", "--json takes no value"},
        {"run simplified", "unexpected argument 'simplified'"},
        {"run --steps", "--steps needs a value"},
        {"run --steps 0", "--steps: 0 is out of range"},
        {"run --lr nan", "--lr: 'nan' is not a number"},
        {"run --block nope", "unknown block 'nope'; the blocks are deep-narrow, gemma2,"},
        {"run --block simplified:colour=red", "unknown option 'colour'"},
        {"run --block simplified:variant=x", "'x' is not one of sas-p, sas"},
        {"run --block standard:post", "'post' is not key=value"},
        {"run --block deep-narrow:budget=lots", "neither a count"},
        {"run --block ./missing" LIBRARY_SUFFIX, "cannot load ./missing" LIBRARY_SUFFIX},
        {"run --preset huge", "--preset: 'huge' is not one of check, tiny"},
        {"run --heads 5", "give --d-head"},
        {"run --block simplified --d-head 7", "must equal d_model"},
        {"run --positions rope --d-head 7", "even d_head"},
        {"run --d-model 99999999999999999999", "out of range"},
        {"run --bias maybe", "neither true nor false"},
        {"run --device 'no such card'", "no device matches"},
        {"run --variant matmul=tiled:rows=128", "'rows' is not one of band, splits"},
        {"run --variant matmul=tiled:splits", "'splits' is not NAME=N"},
        {"run --variant matmul=tiled:splits=65", "splits: 65 is out of range"},
        {"run --variant attention=tiled:rows=48", "rows must be a power of two"},
        {"run --variant attention=tiled:rows=128", "it needs tiles of 16, 32 or 64 rows"},
        {"run --variant matmul=tensor", "matmul=tensor cannot run on"},
        {"run --variant matmul=magic", "matmul has no variant 'magic'"},
        {"run --data /nonexistent", "cannot read /nonexistent"},
        {"run --data " NULL_DEVICE, "it has 0 tokens"},
        {"run --dump x", "--dump needs --tokens"},
        {"run --model /nonexistent", "is not a folder"},
        {"run --model . --layers 2", "--layers cannot be used with --model"},
        {"params --layers 3..1", "--layers: 1 is out of range"},
        {"params --layers 1,,2", "not a whole number"},
        {"params --layers 1..1000 --d-ff 1..1000", "more than 2048 combinations"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_tfvk_fails(2, cases[i][1], "%s", cases[i][0]);
}

static void what_does_not_fit_is_refused_before_it_is_allocated(void **state)
{
    (void)state;
    assert_tfvk_fails(1, "use a smaller model", "run --d-model 65536 --layers 100 %s",
                      device_flag());
    assert_tfvk_fails(1, "would fit", "run --preset tiny --batch 200000 %s", device_flag());
}

static void a_missing_driver_is_no_fault_of_the_input(void **state)
{
    (void)state;
    set_command_environment(NO_DRIVER);
    assert_tfvk_fails(1, "found no driver", "run");
    assert_tfvk_fails(1, "found no driver", "devices --json");
    assert_tfvk_fails(2, "unknown block", "run --block nope");
    set_command_environment("");
}

// Copies a file of a parity case, with `from` replaced by `to`, and cut by `cut` bytes.
static void copy_damaged(const char *file, const char *from, const char *to, size_t cut)
{
    input_file whole;
    ASSERT_OK(file_open(parity_file("standard-pre", file).text, &whole, &err));
    arena memory = {0};
    char *copy = arena_alloc(&memory, whole.content.size + 1, 1);
    memcpy(copy, whole.content.data, whole.content.size);
    char *found = strstr(copy + sizeof(uint64_t), from);
    assert_non_null(found);
    for (size_t i = 0; to[i]; i++)
        found[i] = to[i];
    write_scratch(path_format("case/%s", file).text, copy, whole.content.size - cut);
    arena_free(&memory);
    file_close(&whole);
}

static void a_damaged_checkpoint_is_named_and_nothing_is_written(void **state)
{
    (void)state;
    static const struct {
        const char *file, *from, *to;
        size_t cut;
        const char *words;
    } cases[] = {
        {"config.json", "", "", 9, "config.json: not valid JSON"},
        {"config.json", "version\": 1", "version\": 2", 0, "format_version 2 is newer"},
        {"config.json", "\"standard\"", "\"./evil.so", 0, "not valid JSON"},
        {"config.json", "\"standard\"", "\"./bad.so\"", 0, "unknown block './bad.so'"},
        {"config.json", "\"d_ff\": 48", "\"d_ff\": 49", 0,
         "is [48, 24], and config.json calls for [49, 24]"},
        {"config.json", "\"d_ff\": 48", "\"d_ff\": -8", 0, "d_ff: -8 is out of range"},
        {"config.json", "\"d_ff\"", "\"d_fg\"", 0, "d_fg: this tfvk has no such setting"},
        {"config.json", "\"layers\": 2", "\"layers\": 1", 0, "is no part of the model"},
        {"config.json", "\"layers\": 2", "\"layers\": 3", 0, "layers.2.norm1.weight is missing"},
        {"model.safetensors", "", "", 1, "cut short"},
        {"model.safetensors", "F32", "I32", 0, "is I32, not F32"},
        {"model.safetensors", "{", "[", 0, "its header is damaged"},
        {"tokens.safetensors", "tokens", "tokenz", 0, "no tensor named tokens"},
        {"tokens.safetensors", "[2,20]", "[1,40]", 0, "context of 20"},
    };
    const path folder = scratch_file("case");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        copy_damaged("config.json", "", "", 0);
        copy_damaged("model.safetensors", "", "", 0);
        copy_damaged("tokens.safetensors", "", "", 0);
        copy_damaged(cases[i].file, cases[i].from, cases[i].to, cases[i].cut);
        assert_tfvk_fails(2, cases[i].words,
                          "run --model '%s' --tokens '%s/tokens.safetensors' --dump '%s/dump' %s",
                          folder.text, folder.text, folder.text, device_flag());
        assert_int_not_equal(access(scratch_file("case/dump").text, F_OK), 0);
    }
}

static void a_blocks_mistake_names_the_block_the_layer_and_the_shapes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"shapes", "layer 0: the shapes [1, 1, 128] and [1, 1, 3] do not broadcast"},
        {"result", "its result is a value from norm [1, 1, 3], not [1, 1, 128]"},
        {"twice", "parameter norm.weight is declared twice"},
        {"handle", "layer 0: mul: the tensor is null"},
        {"unsteady", "its parameters change with the batch or the length"},
        {"no-backward", "operation doubled has no backward"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_tfvk_fails(2, cases[i][1], "run --preset tiny --block '%s:fault=%s' %s",
                          built_file("tests/plugins/faulty" LIBRARY_SUFFIX).text, cases[i][0],
                          device_flag());
}

static void a_plugin_that_does_not_load_leaves_the_others(void **state)
{
    (void)state;
    const path junk = write_scratch("plugins/junk" LIBRARY_SUFFIX, "no library", 10);
    set_command_environment(
        path_format("TFVK_PLUGIN_PATH='%s" PATH_LIST_SEPARATOR PATH_LIST_SEPARATOR "%s'",
                    scratch_file("plugins").text, built_file("tests/plugins").text)
            .text);
    const outcome result = tfvk("blocks");
    set_command_environment("");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, junk.text);
    assert_contains(result.err, "future" LIBRARY_SUFFIX ": it was built for ABI");
    assert_contains(result.out, "faulty:");
    assert_contains(result.out, "standard:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_usage_is_named),
        cmocka_unit_test(what_does_not_fit_is_refused_before_it_is_allocated),
        POSIX_TEST(
            a_missing_driver_is_no_fault_of_the_input), // Wine has chosen its driver by then.
        cmocka_unit_test(a_damaged_checkpoint_is_named_and_nothing_is_written),
        cmocka_unit_test(a_blocks_mistake_names_the_block_the_layer_and_the_shapes),
        cmocka_unit_test(a_plugin_that_does_not_load_leaves_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
