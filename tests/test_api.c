// tfvk.h, as a program uses it.
#include "support/test.h"
#include "tfvk/tfvk.h"

enum { ROWS = 2, LENGTH = 5, VOCAB = 61 };
static const uint32_t ids[ROWS * LENGTH] = {1, 2, 3, 4, 5, 9, 8, 7, 0, 0};
static const uint32_t targets[ROWS * LENGTH] = {2, 3, 4, 5, 6, 8, TFVK_NO_TARGET, 6, 0, 0};
static const uint32_t lengths[ROWS] = {5, 3};
static const tfvk_batch batch = {sizeof batch, ROWS, LENGTH, .ids = ids, targets, lengths};

static int open_device(void **state)
{
    setenv("TFVK_CACHE_DIR", built_file("tests/cache").text, 1);
    ASSERT_OK(tfvk_device_open(TFVK_DEVICE(.name = getenv("TFVK_TEST_DEVICE")),
                               (tfvk_device **)state, &err));
    return 0;
}

static int close_device(void **state)
{
    tfvk_device_close(*state);
    return 0;
}

static void a_model_learns_and_is_the_same_when_loaded_again(void **state)
{
    tfvk_model *model, *loaded;
    const tfvk_adamw adamw = TFVK_ADAMW_DEFAULTS;
    tfvk_step_result result = {sizeof result};
    double before, after, again;
    float logits[ROWS * LENGTH * VOCAB];
    ASSERT_OK(tfvk_model_create(
        *state, TFVK_MODEL(.block = "simplified:layers=1", .preset = "check"), &model, &err));
    assert_int_equal(tfvk_model_settings(model)->layers, 1);
    ASSERT_OK(tfvk_model_evaluate(model, &batch, &before, NULL, &err));
    ASSERT_OK(tfvk_model_step(model, &batch, &adamw, &err));
    ASSERT_OK(tfvk_model_wait(model, &result, &err));
    assert_near("the first loss", result.loss, before, 1e-5);
    for (int step = 0; step < 20; step++)
        ASSERT_OK(tfvk_model_step(model, &batch, &adamw, &err));
    ASSERT_OK(tfvk_model_evaluate(model, &batch, &after, NULL, &err));
    assert_true(after < before - 0.5);

    write_scratch("saved/notes.txt", "mine", 4);
    ASSERT_OK(tfvk_model_save(model, scratch_file("saved").text, &err));
    ASSERT_OK(tfvk_model_save(model, scratch_file("saved/").text, &err));
    assert_int_equal(remove(scratch_file("saved/notes.txt").text), 0);
    ASSERT_OK(tfvk_model_create(
        *state, TFVK_MODEL(.flags = TFVK_MODEL_FROZEN, .checkpoint = scratch_file("saved").text),
        &loaded, &err));
    ASSERT_OK(tfvk_model_evaluate(loaded, &batch, &again, logits, &err));
    assert_near("the loss", again, after, 1e-6);
    assert_true(logits[2] > logits[20]);
    ASSERT_REFUSED(tfvk_model_step(loaded, &batch, &adamw, &err), TFVK_ERR_INPUT, "frozen");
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
    ASSERT_REFUSED(tfvk_model_evaluate(model, &batch, &loss, NULL, &err), TFVK_ERR_INPUT,
                   "row 1 of the batch: ids[0] is 9");
    ASSERT_REFUSED(
        tfvk_model_evaluate(model, TFVK_BATCH(.rows = 1, .length = 99, .ids = ids, .targets = ids),
                            &loss, NULL, &err),
        TFVK_ERR_INPUT, "context of 19");
    ASSERT_REFUSED(tfvk_model_step(model, &batch, NULL, &err), TFVK_ERR_INPUT,
                   "TFVK_ADAMW_DEFAULTS");
    ASSERT_REFUSED(tfvk_model_wait(model, &(tfvk_step_result){0}, &err), TFVK_ERR_INPUT, "no step");
    write_scratch("theirs/config.json", "{}", 2);
    ASSERT_REFUSED(tfvk_model_save(model, scratch_file("theirs").text, &err), TFVK_ERR_INPUT,
                   "not tfvk's");
    tfvk_model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_learns_and_is_the_same_when_loaded_again),
        cmocka_unit_test(mistakes_come_back_as_errors),
    };
    return cmocka_run_group_tests(tests, open_device, close_device) != 0;
}
