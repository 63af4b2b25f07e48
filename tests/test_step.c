// Whole steps under the validation layer.
#include "model/dump.h"
#include "support/parity.h"
#include "support/trial.h"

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
    assert_true(s.model.layout.banks.count > 2 && s.planned->plan.schedule.slab_sizes.count > 2);
    assert_adamw_losses(&s, "standard-pre");
    close_case(&s);
}

// To the layer, a binding that is read and written is only written, and it lets two writes pass.
static bool works_in_place(const launch *what)
{
    EACH_OPERAND (o, what)
        if (o->writer)
            return true;
    return false;
}

// The layer judges commands as they are recorded, so these programs never run.
static void the_layer_catches_any_dropped_barrier(void **state)
{
    fixture *fx = *state;
    trial s;
    open_case(&s, fx, "simplified-sas-p", 0);
    // At the whole context, no other barrier is only between two writes.
    ASSERT_OK(batch_plan_create(
        &s.model,
        (plan_options){.shape = {.rows = 2, .length = s.saved.blueprint.settings.context},
                       .gradients = true},
        &s.batch_plan, &err));
    assert_int_equal(fx->complaints, 0);

    const plan *p = &s.batch_plan.plan;
    size_t barriers = 0;
    for (gpu_command *command = p->commands; command < p->commands + p->schedule.order.count;
         command++) {
        if (!command->barrier ||
            works_in_place(p->schedule.order.items[command - p->commands].launch))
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
    batch_plan *p = &s.batch_plan;
    ASSERT_OK(batch_plan_create(&s.model, (plan_options){.shape = s.tokens.shape, .logits = true},
                                p, &err));
    ASSERT_OK(
        dump_results(p, &s.tokens, (step_options){.seed = 1}, scratch_file("dump").text, &err));
    assert_dump_matches(scratch_file("dump").text, "standard-pre", PRECISION_F32, false);
    close_case(&s);
}

static void a_batch_that_does_not_fit_names_one_that_does(void **state)
{
    fixture *fx = *state;
    trial s;
    open_case(&s, fx, "standard-pre", 0);
    fx->target.device.memory_bytes = 4 * MIB;
    fx->target.device.others_bytes = 0;
    tfvk_error refusal;
    assert_int_equal(
        batch_plan_create(&s.model,
                          (plan_options){.shape = {.rows = 256, .length = 20}, .gradients = true},
                          &s.batch_plan, &refusal),
        TFVK_ERR_MEMORY);
    batch_plan_destroy(&s.batch_plan);
    assert_contains(refusal.message, "has 4.0 MiB; `batch` ");
    const uint32_t batch =
        (uint32_t)strtoul(strstr(refusal.message, "`batch` ") + strlen("`batch` "), NULL, 10);
    ASSERT_OK(batch_plan_create(
        &s.model, (plan_options){.shape = {.rows = batch, .length = 20}, .gradients = true},
        &s.batch_plan, &err));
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
