// `train`, `eval`, `generate` and `fill`, as people use them.
#include "base/folder.h"
#include "support/runs.h"

static const json_t *train(const char *out, const char *flags)
{
    const path data =
        strstr(flags, "--data") ? (path){""} : path_format("--data '%s'", text_folder().text);
    return value_at(tfvk_results("train " SMALL_MODEL "%s --out '%s' %s %s", data.text,
                                 scratch_file(out).text, flags, device_flag()),
                    "0");
}

static void the_best_checkpoint_gives_the_test_perplexity_and_generates(void **state)
{
    (void)state;
    const json_t *result = train("words", "--tokenizer word --epochs 3 --lr 1e-2");
    const double perplexity = number_at(result, "test_perplexity"),
                 vocab = number_at(result, "config.vocab");
    assert_int_equal(json_array_size(value_at(result, "validations")), 3);
    assert_true(perplexity < vocab / 4);

    const path best = scratch_file("words/best");
    result = tfvk_results("eval --model '%s' --data '%s' --batch 3 %s", best.text,
                          text_folder().text, device_flag());
    assert_near("perplexity", number_at(result, "0.perplexity"), perplexity, 1e-4 * perplexity);

    // Past the context, too.
    static const char generate[] =
        "generate --model '%s' --prompt The --max-tokens 40 --seed %d %s";
    result = tfvk_results(generate, best.text, 1, device_flag());
    assert_int_equal(json_array_size(value_at(result, "0.ids")), 40);
    const path text = path_format("The%s\n", json_text_at(value_at(result, "0"), "text"));
    assert_string_equal(tfvk(generate, best.text, 1, device_flag()).out, text.text);
    assert_string_not_equal(tfvk(generate, best.text, 2, device_flag()).out, text.text);

    result = tfvk_results("train --model '%s' --data '%s' --out '%s' --steps 2 %s", best.text,
                          text_folder().text, scratch_file("tuned").text, device_flag());
    assert_near("after fine-tuning", number_at(result, "0.test_perplexity"), perplexity,
                0.1 * perplexity);
}

static void accumulated_batches_give_one_larger_batch_weighted_by_token(void **state)
{
    (void)state;
    // The epoch's last step has fewer rows, and its last window fewer tokens.
    double whole[8] = {0}, parts[8] = {0};
    const path data = scratch_file("text/test.txt");
    train("whole", path_format("--data '%s' --epochs 2 --batch 12", data.text).text);
    train("parts", path_format("--data '%s' --epochs 2 --batch 4 --accumulate 3", data.text).text);
    const size_t steps = logged_losses("whole", whole, COUNT_OF(whole));
    assert_true(steps >= 4 && steps <= COUNT_OF(whole) &&
                logged_losses("parts", parts, COUNT_OF(parts)) == steps);
    for (size_t i = 0; i < steps; i++)
        assert_near("a loss", parts[i], whole[i], 2e-5);
}

static void an_out_that_is_there_is_never_overwritten_unasked(void **state)
{
    (void)state;
    write_scratch("taken/notes.txt", "mine", 4);
    assert_tfvk_fails(2, "is not empty; add --resume", "train --data a --out '%s'",
                      scratch_file("taken").text);
    train("taken", "--steps 1 --overwrite");
    assert_true(path_exists(scratch_file("taken/notes.txt").text));
    assert_tfvk_fails(2, "give its best or its last", "eval --model '%s' --data a",
                      scratch_file("taken").text);
}

static void the_first_nan_stops_the_run_and_names_the_layer(void **state)
{
    (void)state;
    assert_tfvk_fails(1, "step 1: its loss is not finite, first in the output of layer 0",
                      "train " SMALL_MODEL
                      "--block '%s:fault=overflow' --data '%s' --out '%s' --json %s",
                      built_file("tests/plugins/faulty" LIBRARY_SUFFIX).text, text_folder().text,
                      scratch_file("nan").text, device_flag());
}

static void a_masked_model_learns_and_fills(void **state)
{
    (void)state;
    static char text[6000];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = " abcd"[i % 2 ? 0 : 1 + i / 150 % 4]; // Long runs of one word.
    train("masked", path_format("--data '%s' --task masked --tokenizer word --steps 150 --lr 1e-2",
                                write_scratch("cycle.txt", text, sizeof text).text)
                        .text);
    const json_t *results =
        tfvk_results("fill --model '%s' 'c c c [MASK] c c c c c c c c [MASK] c c c' %s",
                     scratch_file("masked/best").text, device_flag());
    assert_string_equal(json_string_value(value_at(results, "0.candidates.0.token")), "c");
    assert_string_equal(json_string_value(value_at(results, "1.candidates.0.token")), "c");
    assert_true(number_at(results, "1.position") == 12 &&
                number_at(results, "1.candidates.0.probability") > 0.5);
    assert_tfvk_fails(2, "try `tfvk fill`", "generate --model '%s' %s",
                      scratch_file("masked/best").text, device_flag());
}

// The target is the source backwards, but in the test file's case "wrong".
static path write_pairs(void)
{
    path text = {""};
    for (int i = 0; i < 16; i++)
        text = path_format("%s%c %c\t%c %c\tright\n", text.text, 'a' + i / 4, 'a' + i % 4,
                           'a' + i % 4, 'a' + i / 4);
    write_scratch("pairs/train.tsv", text.text, strlen(text.text));
    write_scratch("pairs/dev.tsv", text.text, strlen(text.text));
    text = path_format("%sa b\tb\twrong\na b\tb a a\twrong\na b\tb z\twrong\na b\ta b\twrong\n",
                       text.text);
    write_scratch("pairs/test.tsv", text.text, strlen(text.text));
    return scratch_file("pairs");
}

static void pairs_train_both_kinds_of_model_and_exact_match_is_greedy_decoding_s(void **state)
{
    (void)state;
    static const char *const tasks[] = {"causal", "seq2seq"};
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        const json_t *result = train(
            tasks[i],
            path_format("--data '%s' --task %s --tokenizer word --batch 16 --steps 200 --lr 5e-3",
                        write_pairs().text, tasks[i])
                .text);
        assert_near("overall", number_at(result, "test.exact_match"), 0.8, 1e-9);
        assert_near("right", number_at(result, "test.cases.right.exact_match"), 1, 0);
        assert_near("wrong", number_at(result, "test.cases.wrong.exact_match"), 0, 0);
        assert_int_equal(number_at(result, "test.tokens"), 20 * 3);
        assert_string_equal(tfvk("generate --model '%s/best' --prompt 'c a' --temperature 0 %s",
                                 scratch_file(tasks[i]).text, device_flag())
                                .out,
                            "a c\n");
    }
    assert_tfvk_fails(2, "line 18 needs a context of 6",
                      "eval --model '%s' --data '%s' --context 5 %s",
                      scratch_file("causal/best").text, write_pairs().text, device_flag());
}

static void hugging_face_settings_that_tfvk_lacks_are_refused_by_name(void **state)
{
    (void)state;
    static const char *const configs[][2] = {
        {"{\"model_type\": \"t5\"}", "model_type is 't5'"},
        {"{\"model_type\": \"gpt2\", \"add_cross_attention\": true}", "add_cross_attention"},
        {"{\"model_type\": \"gpt2\", \"activation_function\": \"mish\"}",
         "activation_function: it is mish"},
        {"{\"model_type\": \"bert\", \"architectures\": [\"BertForTokenClassification\"]}",
         "BertForTokenClassification"},
        {"{\"model_type\": \"gpt2\"}", "has no model.safetensors"},
    };
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        write_scratch("theirs/config.json", configs[i][0], strlen(configs[i][0]));
        assert_tfvk_fails(2, configs[i][1], "params --model '%s'", scratch_file("theirs").text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_checkpoint_gives_the_test_perplexity_and_generates),
        cmocka_unit_test(accumulated_batches_give_one_larger_batch_weighted_by_token),
        cmocka_unit_test(an_out_that_is_there_is_never_overwritten_unasked),
        cmocka_unit_test(the_first_nan_stops_the_run_and_names_the_layer),
        cmocka_unit_test(a_masked_model_learns_and_fills),
        cmocka_unit_test(pairs_train_both_kinds_of_model_and_exact_match_is_greedy_decoding_s),
        cmocka_unit_test(hugging_face_settings_that_tfvk_lacks_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
