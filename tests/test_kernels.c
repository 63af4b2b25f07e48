// Generated kernels: their source, their cache, and `tfvk kernels --dump`.
#include "base/folder.h"
#include "compiler/codegen/source.h"
#include "support/cases.h"
#include "support/runs.h"

static char *read_text(fixture *fx, const char *name)
{
    input_file file;
    ASSERT_OK(file_open(name, &file, &err));
    char *text = arena_format(&fx->memory, "%.*s", (int)file.content.size,
                              file.content.size ? (const char *)file.content.data : "");
    file_close(&file);
    return text;
}

static void a_dump_has_each_kernel_s_whole_source(void **state)
{
    const path folder = scratch_file("dump/inside");
    const json_t *results = tfvk_results("kernels " SMALL_MODEL "--block simplified --dump '%s' %s",
                                         folder.text, device_flag());
    size_t i, fused = 0;
    const json_t *kernel;
    json_array_foreach (results, i, kernel) {
        const path stem = path_format("%s/%s", folder.text, json_text_at(kernel, "dump"));
        assert_true(path_exists(path_format("%s.txt", stem.text).text));
        const char *source = read_text(*state, path_format("%s.comp", stem.text).text);
        assert_contains(source, "void main()");
        assert_null(strstr(source, "\n#include"));
        if (strcmp(json_text_at(kernel, "fused"), "add gelu-tanh") == 0) {
            assert_contains(source, "const vec4 step1 = gelu_tanh(step0);");
            fused++;
        }
    }
    assert_int_equal(fused, 1);
    assert_tfvk_fails(2, "/dev/null", "kernels " SMALL_MODEL "--dump /dev/null/x %s",
                      device_flag());
}

static void cached_spirv_is_reused_and_made_again_if_damaged(void **state)
{
    fixture *fx = *state;
    static const char command[] = "run " SMALL_MODEL "--batch 8 --steps 2 %s";
    set_command_environment(path_format("TFVK_CACHE_DIR='%s'", scratch_file("cache").text).text);
    const double loss = number_at(tfvk_results(command, device_flag()), "0.loss_last");
    name_list files = {0};
    ASSERT_OK(folder_list(&fx->memory, scratch_file("cache/kernels").text, ".spv", &files, &err));
    assert_true(files.count > 10);
    const uint64_t untouched = facts_of(files.items[0]).index;
    for (size_t i = 1; i < files.count; i++)
        ASSERT_OK(
            file_write(files.items[i], bytes_of(i % 2 ? "" : "not what the checksum is of"), &err));
    assert_true(number_at(tfvk_results(command, device_flag()), "0.loss_last") == loss);
    assert_true(facts_of(files.items[0]).index == untouched);
    set_command_environment("");
}

// Two builds of a plugin may differ only far into their code.
static void all_of_a_plugin_s_code_counts(void **state)
{
    (void)state;
    static uint32_t code[8192];
    const launch what = {.shader = {.spirv = code, .spirv_size = sizeof code}};
    uint64_t before, after;
    ASSERT_OK(kernel_hash(&what, &before, &err));
    code[COUNT_OF(code) - 1]++;
    ASSERT_OK(kernel_hash(&what, &after, &err));
    assert_true(before != after);
}

// total = total + x, in place.
static void what_is_updated_in_place_has_one_binding(void **state)
{
    fixture *fx = *state;
    fx->target.device.slow_storage_loads = false;
    rig r;
    rig_open(&r, fx, (step_spec){0});
    tensor *total = rig_input(&r, TFVK_SHAPE(2, 2), (double[]){1, 2, 3, 4});
    op_store(r.graph, op_add(r.graph, total, rig_input(&r, TFVK_SHAPE(2), (double[]){10, 20})),
             total->storage);
    rig_run(&r);
    assert_all_close("total", rig_read(&r, total->storage, total->shape),
                     (double[]){11, 22, 13, 24}, 4, 0);
    assert_int_equal(r.plan.schedule.launches.count, 1);
    char *source = kernel_source(r.plan.schedule.launches.items);
    assert_contains(source, ") buffer out0_block");
    assert_null(strstr(source, "in0_block"));
    free(source);
    rig_close(&r);
}

enum { TERMS = CASE_MAX_INPUTS, FACTORS = EPILOGUE_MAX_IMMEDIATES + 2 };

static tensor *build_chain(rig *r, const op_case *c, tensor **in)
{
    (void)c;
    tensor *y = in[0];
    for (int i = 0; i < FACTORS; i++)
        y = op_scale(r->graph, op_add(r->graph, y, in[1 + i % (TERMS - 1)]), 0.1 * (i + 3));
    return y;
}

static void chain(const op_case *c, double *const *in, double *out)
{
    for (size_t at = 0; at < shape_elements(c->inputs[0]); at++) {
        out[at] = in[0][at];
        for (int i = 0; i < FACTORS; i++)
            out[at] = (out[at] + in[1 + i % (TERMS - 1)][at]) * 0.1 * (i + 3);
    }
}

static void a_chain_too_long_for_one_epilogue_takes_two(void **state)
{
    const tfvk_shape shape = TFVK_SHAPE(3, 7);
    assert_int_equal(CHECK_OP(*state, .build = build_chain, .reference = chain,
                              .inputs = {shape, shape, shape, shape, shape}, .forward_only = true),
                     2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_dump_has_each_kernel_s_whole_source),
        DEVICE_TEST(cached_spirv_is_reused_and_made_again_if_damaged),
        DEVICE_TEST(all_of_a_plugin_s_code_counts),
        DEVICE_TEST(what_is_updated_in_place_has_one_binding),
        DEVICE_TEST(a_chain_too_long_for_one_epilogue_takes_two),
    };
    return RUN_DEVICE_TESTS(tests);
}
