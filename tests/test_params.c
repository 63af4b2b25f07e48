// Counting parameters, with no Vulkan driver.
#include "support/command.h"

static double count(const char *flags)
{
    return number_at(tfvk_results("params %s", flags), "0.parameters");
}

static void gpt2_has_its_count_with_either_head_size(void **state)
{
    (void)state;
    assert_int_equal(count("--block standard"), 124439808);
    assert_int_equal(count("--block standard:heads=8"), 124439808);
    const json_t *results = tfvk_results("params");
    assert_int_equal(json_array_size(results), 3);
    assert_int_equal(number_at(results, "0.embedding_parameters"), (50257 + 1024) * 768);
    assert_int_equal(json_array_size(value_at(results, "0.tensors")), 148);
}

static void post_norm_layers_match_pytorch_in_a_table(void **state)
{
    (void)state;
    static const char flags[] = "params --block standard:layout=post --layers 1..12 --d-model "
                                "512,1024,2048 --heads 8 --d-ff 1024";
    static const uint64_t wanted[] = {2102784, 6301696, 20990976};
    const json_t *results = tfvk_results(flags);
    assert_int_equal(json_array_size(results), 36);
    for (size_t i = 0; i < 36; i++) {
        assert_int_equal(json_array_size(value_at(json_array_get(results, i), "layer_parameters")),
                         i / 3 + 1);
        assert_int_equal(number_at(json_array_get(results, i), "layer_parameters.0"),
                         wanted[i % 3]);
    }
    assert_contains(tfvk(flags).out, "20,990,976");
    assert_contains(tfvk("%s --csv", flags).out,
                    "\nstandard:layout=post,512,2,8,64,1024,2102784,4205568,");
}

static void heads_may_each_be_as_wide_as_the_model(void **state)
{
    (void)state;
    const json_t *results = tfvk_results("params --heads 8 --d-model 512 --d-head 512");
    assert_string_equal(json_string_value(value_at(results, "0.tensors.4.name")),
                        "layers.0.attn.qkv.weight");
    assert_int_equal(number_at(results, "0.tensors.4.shape.0"), 3 * 8 * 512);
    assert_int_equal(number_at(results, "0.config.d_ff"), 2048);
}

static void crammed_bert_matches_the_paper(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("params --preset crammed-bert --block standard --block simplified");
    assert_int_equal(round(number_at(results, "0.parameters") / 1e6), 120);
    assert_int_equal(round(number_at(results, "1.parameters") / 1e6), 101);
    assert_near("saved", number_at(results, "1.saved"),
                1 - number_at(results, "1.parameters") / number_at(results, "0.parameters"), 1e-12);
}

static void the_depth_presets_keep_their_size_at_every_depth(void **state)
{
    (void)state;
    static const int sizes[][2] = {{41, 7}, {134, 32}, {374, 64}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const json_t *results =
            tfvk_results("params --preset depth-%dm --block standard --block deep-narrow:depth=1 "
                         "--block deep-narrow --block deep-narrow:depth=%d",
                         sizes[i][0], sizes[i][1]);
        for (size_t j = 0; j < 4; j++)
            assert_int_equal(round(number_at(json_array_get(results, j), "parameters") / 1e6),
                             sizes[i][0]);
    }
}

static void the_solver_takes_the_width_nearest_the_budget(void **state)
{
    (void)state;
    static const struct {
        const char *flags;
        int d_model, d_ff;
    } cases[] = {
        {"deep-narrow", 768, 766},
        {"deep-narrow --preset small", 256, 254},
        {"deep-narrow --preset tiny", 128, 126},
        {"deep-narrow:multiple=16", 768, 768},
        {"deep-narrow:depth=12,budget=124.44M", 768, 3072},
        {"deep-narrow:depth=24,budget=85%", 768, 260},
        {"deep-narrow:narrow=model", 576, 2304},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const json_t *results = tfvk_results("params --block %s", cases[i].flags);
        assert_int_equal(number_at(results, "0.config.d_model"), cases[i].d_model);
        assert_int_equal(number_at(results, "0.config.d_ff"), cases[i].d_ff);
    }
    assert_contains(tfvk("params --block deep-narrow").out,
                    "9264 parameters (0.007%) under the budget");
}

static void a_depth_that_cannot_fit_names_the_greatest_that_does(void **state)
{
    (void)state;
    assert_tfvk_fails(2, "the greatest depth that fits is 35",
                      "params --block deep-narrow:depth=36");
    assert_true(count("--block deep-narrow:depth=35") > 0);
    assert_tfvk_fails(2, "no depth fits", "params --block deep-narrow:budget=1M");
}

static void a_key_beats_a_flag_which_beats_the_preset(void **state)
{
    (void)state;
    const json_t *results = tfvk_results(
        "params --block standard --block standard:layers=3,d-model=64 --layers 2 --preset tiny");
    assert_int_equal(number_at(results, "0.config.layers"), 2);
    assert_int_equal(number_at(results, "1.config.layers"), 3);
    assert_int_equal(number_at(results, "1.config.d_ff"), 256);
}

static void transformer_base_is_pytorch_s_with_one_head_or_eight(void **state)
{
    (void)state;
    const json_t *results =
        tfvk_results("params --preset transformer-base --block standard:layout=post --heads 1,8");
    for (size_t i = 0; i < 2; i++) {
        const json_t *result = json_array_get(results, i);
        assert_int_equal(
            number_at(result, "parameters") - number_at(result, "embedding_parameters"), 44140544);
    }
}

int main(void)
{
    set_command_environment(NO_DRIVER);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transformer_base_is_pytorch_s_with_one_head_or_eight),
        cmocka_unit_test(gpt2_has_its_count_with_either_head_size),
        cmocka_unit_test(post_norm_layers_match_pytorch_in_a_table),
        cmocka_unit_test(heads_may_each_be_as_wide_as_the_model),
        cmocka_unit_test(crammed_bert_matches_the_paper),
        cmocka_unit_test(the_depth_presets_keep_their_size_at_every_depth),
        cmocka_unit_test(the_solver_takes_the_width_nearest_the_budget),
        cmocka_unit_test(a_depth_that_cannot_fit_names_the_greatest_that_does),
        cmocka_unit_test(a_key_beats_a_flag_which_beats_the_preset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
