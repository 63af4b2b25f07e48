// The models of tfvk.h, as a program uses them.
#include "support/api.h"

#include "compiler/graph/shape.h"

static void a_model_learns_and_is_the_same_when_loaded_again(void **state)
{
    tfvk_model *model, *loaded;
    const tfvk_adamw adamw = TFVK_ADAMW_DEFAULTS;
    tfvk_step_result result = {.struct_size = sizeof result};
    double before, after, again;
    float logits[ROWS * LENGTH * VOCAB];
    ASSERT_OK(tfvk_model_create(
        *state, TFVK_MODEL(.block = "simplified:layers=1", .preset = "check"), &model, &err));
    assert_int_equal(tfvk_model_settings(model)->layers, 1);
    ASSERT_OK(tfvk_model_evaluate(model, &small_batch, &before, NULL, &err));
    ASSERT_OK(tfvk_model_step(model, &small_batch, &adamw, &err));
    ASSERT_OK(tfvk_model_wait(model, &result, &err));
    assert_near("the first loss", result.loss, before, 1e-5);
    for (int step = 0; step < 20; step++)
        ASSERT_OK(tfvk_model_step(model, &small_batch, &adamw, &err));
    ASSERT_OK(tfvk_model_evaluate(model, &small_batch, &after, NULL, &err));
    assert_true(after < before - 0.5);

    write_scratch("saved/notes.txt", "mine", 4);
    ASSERT_OK(tfvk_model_save(model, scratch_file("saved").text, &err));
    ASSERT_OK(tfvk_model_save(model, scratch_file("saved/").text, &err));
    assert_int_equal(remove(scratch_file("saved/notes.txt").text), 0);
    ASSERT_OK(tfvk_model_create(
        *state, TFVK_MODEL(.flags = TFVK_MODEL_FROZEN, .checkpoint = scratch_file("saved").text),
        &loaded, &err));
    ASSERT_OK(tfvk_model_evaluate(loaded, &small_batch, &again, logits, &err));
    assert_near("the loss", again, after, 1e-6);
    assert_true(logits[2] > logits[20]);
    ASSERT_REFUSED(tfvk_model_step(loaded, &small_batch, &adamw, &err), TFVK_ERR_INPUT, "frozen");
    tfvk_model_destroy(loaded);
    tfvk_model_destroy(model);
}

static void mistakes_come_back_as_errors(void **state)
{
    tfvk_model *model;
    double loss;
    ASSERT_REFUSED(tfvk_model_create(*state, TFVK_MODEL(.block = "none"), &model, &err),
                   TFVK_ERR_INPUT, "unknown block");
    assert_null(model);
    ASSERT_OK(tfvk_model_create(*state, TFVK_MODEL(.block = "standard:vocab=9", .preset = "check"),
                                &model, &err));
    ASSERT_REFUSED(tfvk_model_evaluate(model, &small_batch, &loss, NULL, &err), TFVK_ERR_INPUT,
                   "row 1 of the batch: ids[0] is 9");
    ASSERT_REFUSED(tfvk_model_evaluate(model,
                                       TFVK_BATCH(.rows = 1, .length = 99, .ids = small_batch.ids,
                                                  .targets = small_batch.ids),
                                       &loss, NULL, &err),
                   TFVK_ERR_INPUT, "context of 19");
    ASSERT_REFUSED(tfvk_model_step(model, &small_batch, NULL, &err), TFVK_ERR_INPUT,
                   "TFVK_ADAMW_DEFAULTS");
    ASSERT_REFUSED(tfvk_model_step(model, &small_batch,
                                   &(tfvk_adamw){.struct_size = sizeof(tfvk_adamw)}, &err),
                   TFVK_ERR_INPUT, "epsilon is 0");
    ASSERT_REFUSED(tfvk_model_wait(model, &(tfvk_step_result){0}, &err), TFVK_ERR_INPUT, "no step");
    write_scratch("theirs/config.json", "{}", 2);
    ASSERT_REFUSED(tfvk_model_save(model, scratch_file("theirs").text, &err), TFVK_ERR_INPUT,
                   "not tfvk's");
    tfvk_model_destroy(model);
}

#define ASSERT_NULL_REFUSED(call) ASSERT_REFUSED(call, TFVK_ERR_INPUT, "is NULL")

static void no_null_crashes(void **state)
{
    tfvk_model *model = make_model(*state, TFVK_MODEL(.preset = "check")), *other;
    const tfvk_adamw adamw = TFVK_ADAMW_DEFAULTS;
    float value;
    char *text;
    uint32_t *ids;
    size_t count;
    ASSERT_NULL_REFUSED(tfvk_device_open(NULL, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_create(NULL, NULL, &other, &err));
    ASSERT_NULL_REFUSED(tfvk_model_create(*state, NULL, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_save(model, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_step(model, NULL, &adamw, &err));
    ASSERT_OK(tfvk_model_step(model, &small_batch, &adamw, &err));
    ASSERT_NULL_REFUSED(tfvk_model_wait(model, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_read_weight(model, NULL, &value, 1, &err));
    ASSERT_NULL_REFUSED(tfvk_model_read_layer(model, &small_batch, 0, NULL, 1, &err));
    ASSERT_NULL_REFUSED(tfvk_model_tokenize(model, "a", 1, NULL, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_generate(model, NULL, NULL, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_command_run(NULL, &text, &err));
    ASSERT_NULL_REFUSED(tfvk_command_list(0, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_format_report(NULL, "txt", &text, &err));
    ASSERT_NULL_REFUSED(tfvk_format_table(NULL, "txt", &text, &err));
    tfvk_model_destroy(model);

    ASSERT_NULL_REFUSED(tfvk_model_save(NULL, "a", &err));
    ASSERT_NULL_REFUSED(tfvk_model_step(NULL, &small_batch, &adamw, &err));
    ASSERT_NULL_REFUSED(tfvk_model_wait(NULL, &(tfvk_step_result){0}, &err));
    ASSERT_NULL_REFUSED(tfvk_model_evaluate(NULL, &small_batch, NULL, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_backward(NULL, &small_batch, NULL, &err));
    ASSERT_NULL_REFUSED(tfvk_model_write_weight(NULL, "a", &value, 1, &err));
    ASSERT_NULL_REFUSED(tfvk_model_read_gradient(NULL, "a", &value, 1, &err));
    ASSERT_NULL_REFUSED(tfvk_model_tokenize(NULL, "a", 1, &ids, &count, &err));
    ASSERT_NULL_REFUSED(tfvk_model_detokenize(NULL, NULL, 0, &text, NULL, &err));
    assert_null(tfvk_model_settings(NULL));
    assert_null(tfvk_model_weight(NULL, 0).name);
    assert_int_equal(tfvk_model_parameters(NULL), 0);
    assert_string_equal(tfvk_device_name(NULL), "");
    assert_int_equal(tfvk_model_save(NULL, NULL, NULL), TFVK_ERR_INPUT);
}

static void a_model_that_diverged_fails_until_its_weights_are_written(void **state)
{
    tfvk_model *model = make_model(*state, TFVK_MODEL(.preset = "check")),
               *twin = make_model(*state, TFVK_MODEL(.preset = "check"));
    tfvk_adamw adamw = TFVK_ADAMW_DEFAULTS;
    adamw.rate = 1e30;
    tfvk_step_result result = {.struct_size = sizeof result};
    double loss;
    char *text;
    // Nobody waits for these steps, so the calls below must find out for themselves.
    ASSERT_OK(tfvk_model_step(model, &small_batch, &adamw, &err));
    ASSERT_OK(tfvk_model_step(model, &small_batch, &adamw, &err));
    ASSERT_REFUSED(tfvk_model_save(model, scratch_file("diverged").text, &err), TFVK_ERR_RESULT,
                   "diverged");
    assert_false(path_exists(scratch_file("diverged").text));
    ASSERT_REFUSED(tfvk_model_evaluate(model, &small_batch, &loss, NULL, &err), TFVK_ERR_RESULT,
                   "diverged");
    ASSERT_REFUSED(tfvk_model_step(model, &small_batch, &adamw, &err), TFVK_ERR_RESULT, "diverged");
    ASSERT_REFUSED(tfvk_model_generate(model, NULL, &text, NULL, &err), TFVK_ERR_RESULT,
                   "diverged");
    ASSERT_OK(tfvk_model_wait(model, &result, &err));
    ASSERT_REFUSED(tfvk_model_wait(model, &result, &err), TFVK_ERR_RESULT, "diverged");

    static float values[1 << 16];
    tfvk_weight weight;
    for (size_t i = 0; (weight = tfvk_model_weight(twin, i)).name; i++) {
        const size_t count = shape_elements(weight.shape);
        assert_true(count <= COUNT_OF(values));
        ASSERT_OK(tfvk_model_read_weight(twin, weight.name, values, count, &err));
        ASSERT_OK(tfvk_model_write_weight(model, weight.name, values, count, &err));
    }
    assert_near("the loss", small_batch_loss(model), small_batch_loss(twin), 0);
    tfvk_model_destroy(twin);
    tfvk_model_destroy(model);
}

static void a_gradient_is_the_slope_of_the_loss(void **state)
{
    tfvk_model *model = make_model(*state, TFVK_MODEL(.preset = "check"));
    const uint32_t width = tfvk_model_settings(model)->d_model;
    static const char name[] = "layers.0.ffn.down.bias";
    static const float nudge = 1e-3F;
    float gradient[64], values[64];
    assert_true(width <= COUNT_OF(values));
    ASSERT_REFUSED(tfvk_model_read_gradient(model, name, gradient, width, &err), TFVK_ERR_INPUT,
                   "no gradients before");
    ASSERT_REFUSED(tfvk_model_read_weight(model, name, values, 1, &err), TFVK_ERR_INPUT,
                   "the array has 1 values");
    ASSERT_REFUSED(tfvk_model_read_weight(model, "none", values, 1, &err), TFVK_ERR_INPUT,
                   "no weight named 'none'");
    ASSERT_OK(tfvk_model_backward(model, &small_batch, NULL, &err));
    ASSERT_OK(tfvk_model_read_gradient(model, name, gradient, width, &err));
    ASSERT_OK(tfvk_model_read_weight(model, name, values, width, &err));

    values[3] += nudge;
    ASSERT_OK(tfvk_model_write_weight(model, name, values, width, &err));
    const double above = small_batch_loss(model);
    values[3] -= 2 * nudge;
    ASSERT_OK(tfvk_model_write_weight(model, name, values, width, &err));
    assert_true(fabsf(gradient[3]) > 0.02F);
    assert_near("the gradient", gradient[3], (above - small_batch_loss(model)) / (2 * nudge), 1e-3);
    tfvk_model_destroy(model);
}

static bool stop_after_two_tokens(void *context, const tfvk_event *event)
{
    size_t *tokens = context;
    *tokens += event->kind == TFVK_EVENT_OUTPUT;
    return *tokens < 2;
}

static void text_goes_through_the_checkpoints_tokenizer(void **state)
{
    const path folder = built_file("tests/frozen/0.1/run/best"), plugin = frozen_plugin();
    tfvk_model *model =
        make_model(*state, TFVK_MODEL(.checkpoint = folder.text, .block = plugin.text));
    uint32_t *ids;
    size_t count, size, heard = 0;
    char *text;
    ASSERT_OK(tfvk_model_tokenize(model, "the", 3, &ids, &count, &err));
    assert_int_equal(count, 1); // The tokenizer is one of words.
    assert_true(ids[0] < tfvk_model_settings(model)->vocab);
    ASSERT_OK(tfvk_model_detokenize(model, ids, count, &text, &size, &err));
    assert_string_equal(text, "the");
    tfvk_free(text);
    tfvk_free(ids);

    ASSERT_OK(tfvk_model_generate(model, TFVK_GENERATE(.prompt = "the", .max_tokens = 5), &text,
                                  &size, &err));
    assert_true(size >= 5 && size == strlen(text));
    tfvk_free(text);
    const tfvk_listener stopper = {.hear = stop_after_two_tokens, .context = &heard};
    ASSERT_REFUSED(
        tfvk_model_generate(model, TFVK_GENERATE(.listener = stopper), &text, NULL, &err),
        TFVK_ERR_CANCELLED, "interrupted");
    assert_int_equal(heard, 2);
    tfvk_model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_learns_and_is_the_same_when_loaded_again),
        cmocka_unit_test(mistakes_come_back_as_errors),
        cmocka_unit_test(no_null_crashes),
        cmocka_unit_test(a_model_that_diverged_fails_until_its_weights_are_written),
        cmocka_unit_test(a_gradient_is_the_slope_of_the_loss),
        cmocka_unit_test(text_goes_through_the_checkpoints_tokenizer),
    };
    return RUN_API_TESTS(tests);
}
