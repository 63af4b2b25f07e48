// Today's model types against transformers' numbers, and their way back there.
#include "base/folder.h"
#include "io/safetensors.h"
#include "support/fixture.h"
#include "support/parity.h"
#include "support/runs.h"

static const char *const families[] = {"llama",   "mistral",     "qwen2",   "qwen3",
                                       "gemma2",  "gemma3_text", "mixtral", "qwen3_moe",
                                       "smollm3", "lfm2",        "mamba2",  "qwen3_5_text"};

static label case_of(const char *name)
{
    return text_format("families/%s", name);
}

static void assert_matches(const char *folder, const char *name, const char *flags, precision used)
{
    const path dump = scratch_file("dump.safetensors");
    tfvk_results("run --model '%s' --tokens '%s' --dump '%s' --precision %s %s %s", folder,
                 parity_file(name, "tokens.safetensors").text, dump.text,
                 choice_name(PRECISION_NAMES, used).text, flags, device_flag());
    assert_dump_matches(dump.text, name, used, !strstr(flags, "infer"));
}

static void logits_and_gradients_match(void **state)
{
    (void)state;
    ARRAY_EACH (name, families, COUNT_OF(families))
        assert_matches(parity_file(case_of(*name).text, "").text, case_of(*name).text, "",
                       PRECISION_F32);
}

static void inference_in_16_bits_matches_and_holds_only_16_bit_weights(void **state)
{
    (void)state;
    ARRAY_EACH (name, families, COUNT_OF(families))
        assert_matches(parity_file(case_of(*name).text, "").text, case_of(*name).text,
                       "--mode infer", PRECISION_F16);
    assert_matches(parity_file("hf-bert", "").text, "hf-bert", "--mode infer", PRECISION_F16);
    // On a GPU's kernel; a software driver's makes a copy of its own.
    const json_t *planned =
        tfvk_results("run --dry-run --mode infer --precision f16 --preset gpt2 "
                     "--block llama --batch 1 --context 4 --variant matmul=tiled %s",
                     device_flag());
    assert_near("bytes for each parameter",
                number_at(planned, "0.peak_device_bytes") / number_at(planned, "0.parameters"), 2,
                0.1);
}

static void each_passes_the_checks_from_scratch(void **state)
{
    (void)state;
    static const char *const blocks[] = {
        "llama:kv_heads=2",
        "mistral:sliding_window=5",
        "qwen2",
        "qwen3:kv_heads=1",
        "gemma2:sliding_window=5",
        "gemma3_text:sliding_window=5,layer_types=sf",
        "mixtral:experts=3",
        "qwen3_moe:experts=3,decoder_sparse_step=2",
        "smollm3:no_rope_layers=10",
        "lfm2:layer_types=cf",
        "mamba2:state_size=8,n_groups=2",
        ("qwen3_5_text:layer_types=lf,partial_rotary_factor=0.5,linear_num_key_heads=1,"
         "linear_num_value_heads=2,linear_key_head_dim=8,linear_value_head_dim=8")};
    ARRAY_EACH (block, blocks, COUNT_OF(blocks))
        assert_int_equal(
            json_array_size(value_at(
                tfvk_results("check --batch 2 --block %s %s", *block, device_flag()), "0.checks")),
            10);
}

static void assert_same_values(const stored_tensor *got, const stored_tensor *want)
{
    assert_non_null(got);
    assert_string_equal(stored_shape_text(got).text, stored_shape_text(want).text);
    for (size_t i = 0; i < want->count; i++) {
        float values[2];
        ASSERT_OK(stored_floats_at(got, i, 1, &values[0], &err));
        ASSERT_OK(stored_floats_at(want, i, 1, &values[1], &err));
        assert_near(want->name, values[0], values[1], 2e-7);
    }
}

// Experts that were saved as one tensor come back one by one, which every version reads.
static void assert_comes_back(const char *name)
{
    const path original = parity_file(name, ""), run = scratch_file("run"),
               out = scratch_file("exported");
    static const uint16_t ids[64] = {1, 2, 3, 4, 5, 6, 7};
    tfvk_results("train --model '%s' --data '%s' --context 4 --batch 1 --steps 1 --lr 0 --out '%s' "
                 "--overwrite %s",
                 original.text, write_scratch("ids.bin", ids, sizeof ids).text, run.text,
                 device_flag());
    tfvk_results("export --model '%s/last' --out '%s' --overwrite", run.text, out.text);
    assert_matches(out.text, name, "", PRECISION_F32);
    safetensors got, want;
    ASSERT_OK(safetensors_open_model(out.text, &got, &err));
    ASSERT_OK(safetensors_open_model(original.text, &want, &err));
    LIST_EACH (t, want.tensors)
        if (t->rank < 3 &&
            (safetensors_find(&got, t->name) || strcmp(t->name, "lm_head.weight") != 0))
            assert_same_values(safetensors_find(&got, t->name), t);
    safetensors_close(&got);
    safetensors_close(&want);
}

static void a_model_comes_back_from_a_run_as_it_was(void **state)
{
    (void)state;
    ARRAY_EACH (name, families, COUNT_OF(families))
        assert_comes_back(case_of(*name).text);
    assert_comes_back("hf-gpt2");
    const path out = scratch_file("bert");
    tfvk_results("export --model '%s' --out '%s'", parity_file("hf-bert", "").text, out.text);
    assert_matches(out.text, "hf-bert", "", PRECISION_F32);
}

static void what_no_family_computes_is_exported_as_code(void **state)
{
    (void)state;
    const path run = scratch_file("other");
    tfvk_results("train " SMALL_MODEL
                 "--block llama --norm layer --steps 1 --data '%s' --out '%s' %s",
                 text_folder().text, run.text, device_flag());
    const path models[] = {parity_file("simplified-sas", ""), parity_file("seq2seq", ""),
                           path_format("%s/best", run.text)};
    const char *const blocks[] = {"simplified", "standard", "llama"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const path out = scratch_file(text_format("code-%zu", i).text);
        tfvk_results("export --model '%s' --out '%s'", models[i].text, out.text);
        assert_true(path_exists(path_format("%s/modeling_%s.py", out.text, blocks[i]).text));
    }
    assert_tfvk_fails(2, "holds a checkpoint",
                      "export --model '%s/best' --out '%s/last' --overwrite", run.text, run.text);
}

static void fine_tuning_scores_the_model_before_its_first_step(void **state)
{
    (void)state;
    static const uint16_t ids[] = {5, 9, 2, 30, 7, 7, 11, 4, 1, 20, 8, 6};
    const path model = parity_file("families/qwen3", ""),
               valid = write_scratch("few/val.bin", ids, sizeof ids);
    write_scratch("few/train.bin", ids, sizeof ids);
    const double before = number_at(tfvk_results("eval --model '%s' --context 4 --data '%s' %s",
                                                 model.text, valid.text, device_flag()),
                                    "0.loss");
    const json_t *run = tfvk_results(
        "train --model '%s' --context 4 --steps 2 --lr 1e-2 --data '%s' --out '%s' %s", model.text,
        scratch_file("few").text, scratch_file("tuned").text, device_flag());
    assert_int_equal(number_at(run, "0.validations.0.step"), 0);
    assert_near("the first validation", number_at(run, "0.validations.0.loss"), before, 1e-5);
    assert_true(number_at(run, "0.valid_loss") < before);
}

static bool llama_is_the_family(void)
{
    const json_t *counted = json_array_get(tfvk_results("params --block llama"), 0);
    return json_at_path(counted, "config.options.rope_theta") != NULL;
}

static void blocks_of_the_same_name_stay_apart(void **state)
{
    (void)state;
    assert_true(llama_is_the_family());
    set_command_environment(
        path_format("TFVK_PLUGIN_PATH='%s'", built_file("tests/namesake").text).text);
    assert_false(llama_is_the_family());
    assert_comes_back("families/llama");
    set_command_environment("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(logits_and_gradients_match),
        DEVICE_TEST(inference_in_16_bits_matches_and_holds_only_16_bit_weights),
        DEVICE_TEST(each_passes_the_checks_from_scratch),
        DEVICE_TEST(a_model_comes_back_from_a_run_as_it_was),
        DEVICE_TEST(what_no_family_computes_is_exported_as_code),
        DEVICE_TEST(fine_tuning_scores_the_model_before_its_first_step),
        DEVICE_TEST(blocks_of_the_same_name_stay_apart),
    };
    return RUN_DEVICE_TESTS(tests);
}
