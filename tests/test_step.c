// Whole steps under the validation layer.
#include "model/checkpoint.h"
#include "model/dump.h"
#include "support/fixture.h"
#include "support/parity.h"
#include "train/trainer.h"

typedef struct trial {
    catalog catalog;
    checkpoint saved;
    token_batch tokens;
    model model;
    trainer trainer;
    pass *planned; // The trainer's.
    pass pass;
    double losses[8];
} trial;

static void open_case(trial *s, fixture *fx, const char *name, double dropout)
{
    *s = (trial){0};
    ASSERT_OK(catalog_scan_usual_places(&s->catalog, &err));
    ASSERT_OK(checkpoint_open(parity_file(name, "").text, NULL, &s->catalog, &s->saved, &err));
    s->saved.blueprint.settings.dropout = dropout;
    ASSERT_OK(token_batch_read(parity_file(name, "tokens.safetensors").text,
                               &s->saved.blueprint.settings, &fx->memory, &s->tokens, &err));
    ASSERT_OK(
        model_create(&s->saved.blueprint, fx->device, &fx->target, FOR_TRAINING, &s->model, &err));
    ASSERT_OK(checkpoint_load(&s->saved, &s->model, &err));
}

static void close_case(trial *s)
{
    pass_destroy(&s->pass);
    trainer_destroy(&s->trainer);
    model_destroy(&s->model);
    checkpoint_close(&s->saved);
    catalog_close(&s->catalog);
}

static void train(trial *s, uint64_t seed)
{
    const optimizer_options options = optimizer_defaults();
    ASSERT_OK(trainer_create(&s->model, seed, &s->trainer, &err));
    ASSERT_OK(pass_cache_get(&s->trainer.passes, (pass_options){s->tokens.shape, true}, &s->planned,
                             &err));
    ASSERT_OK(plan_poison(&s->planned->plan, &err));
    for (size_t done = 0; done < COUNT_OF(s->losses); done++) {
        while (s->trainer.step < MIN(done + 2, COUNT_OF(s->losses)))
            ASSERT_OK(trainer_submit(&s->trainer, &s->tokens, &options, &err));
        step_result result;
        ASSERT_OK(trainer_collect(&s->trainer, &result, &err));
        s->losses[done] = result.loss;
    }
}

static void assert_adamw_losses(const trial *s, const char *name)
{
    safetensors expected;
    float want[COUNT_OF(s->losses)];
    ASSERT_OK(safetensors_open(parity_file(name, "expected.safetensors").text, &expected, &err));
    ASSERT_OK(stored_floats(safetensors_find(&expected, "adamw_losses"), want, &err));
    for (size_t i = 0; i < COUNT_OF(want); i++)
        assert_near(path_format("%s: the loss before step %zu", name, i).text, s->losses[i],
                    want[i], 1e-3);
    safetensors_close(&expected);
}

static void training_reproduces_every_case_and_the_layer_is_silent(void **state)
{
    for (size_t i = 0; i < COUNT_OF(parity_cases); i++) {
        trial s;
        open_case(&s, *state, parity_cases[i], 0);
        train(&s, 0);
        assert_adamw_losses(&s, parity_cases[i]);
        close_case(&s);
    }
}

static void tiny_bindings_and_allocations_change_nothing(void **state)
{
    fixture *fx = *state;
    fx->target.device.max_binding = 8 * KIB;
    fx->target.device.max_allocation = 16 * KIB;
    trial s;
    open_case(&s, fx, "standard-pre", 0);
    train(&s, 0);
    assert_true(s.model.banks.count > 2 && s.planned->plan.schedule.slab_sizes.count > 2);
    assert_adamw_losses(&s, "standard-pre");
    close_case(&s);
}

// The layer judges commands as they are recorded, so these programs never run.
static void the_layer_catches_any_dropped_barrier(void **state)
{
    fixture *fx = *state;
    trial s;
    open_case(&s, fx, "simplified-sas-p", 0);
    // At the whole context, no barrier is only between two writes, which the layer lets pass.
    ASSERT_OK(pass_create(&s.model, (pass_options){{2, s.saved.blueprint.settings.context}, true},
                          &s.pass, &err));
    assert_int_equal(fx->complaints, 0);

    const plan *p = &s.pass.plan;
    size_t barriers = 0;
    for (gpu_command *command = p->commands; command < p->commands + p->schedule.order.count;
         command++) {
        if (!command->barrier)
            continue;
        gpu_program *broken;
        command->barrier = false;
        ASSERT_OK(gpu_program_create(fx->device, p->commands, p->schedule.order.count, false,
                                     &broken, &err));
        gpu_program_destroy(broken);
        command->barrier = true;
        assert_true(fx->complaints > 0);
        assert_contains(fx->last_complaint, "azard");
        fx->complaints = 0;
        barriers++;
    }
    assert_true(barriers > 20);
    close_case(&s);
}

static void one_seed_gives_the_same_bits_and_another_does_not(void **state)
{
    trial runs[3];
    for (size_t i = 0; i < 3; i++) {
        open_case(&runs[i], *state, "standard-pre", 0.2);
        train(&runs[i], i / 2);
        close_case(&runs[i]);
    }
    assert_memory_equal(runs[0].losses, runs[1].losses, sizeof runs[0].losses);
    assert_true(runs[0].losses[0] != runs[2].losses[0]);
}

static void dropout_is_off_in_inference(void **state)
{
    trial s;
    open_case(&s, *state, "standard-pre", 0.5);
    pass *p = &s.pass;
    ASSERT_OK(pass_create(&s.model, (pass_options){s.tokens.shape, .logits = true}, p, &err));
    ASSERT_OK(pass_submit(p, &s.tokens, (step_options){1}, &err));
    ASSERT_OK(dump_pass(p, scratch_file("dump").text, &err));
    assert_dump_matches(scratch_file("dump").text, "standard-pre", PRECISION_F32, false);
    close_case(&s);
}

static void a_batch_that_does_not_fit_names_one_that_does(void **state)
{
    fixture *fx = *state;
    trial s;
    open_case(&s, fx, "standard-pre", 0);
    fx->target.device.memory_bytes = 4 * MIB;
    tfvk_error refusal;
    assert_int_equal(pass_create(&s.model, (pass_options){{256, 20}, true}, &s.pass, &refusal),
                     TFVK_ERR_MEMORY);
    pass_destroy(&s.pass);
    assert_contains(refusal.message, "has 4.0 MiB; --batch ");
    const uint32_t batch =
        (uint32_t)strtoul(strstr(refusal.message, "--batch ") + strlen("--batch "), NULL, 10);
    ASSERT_OK(pass_create(&s.model, (pass_options){{batch, 20}, true}, &s.pass, &err));
    close_case(&s);
}

int main(void)
{
    if (getenv("TFVK_TEST_UNVALIDATED"))
        cmocka_set_skip_filter("the_layer_catches*");
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(training_reproduces_every_case_and_the_layer_is_silent),
        DEVICE_TEST(tiny_bindings_and_allocations_change_nothing),
        DEVICE_TEST(the_layer_catches_any_dropped_barrier),
        DEVICE_TEST(one_seed_gives_the_same_bits_and_another_does_not),
        DEVICE_TEST(dropout_is_off_in_inference),
        DEVICE_TEST(a_batch_that_does_not_fit_names_one_that_does),
    };
    return RUN_DEVICE_TESTS(tests);
}
