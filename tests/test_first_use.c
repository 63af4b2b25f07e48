// Variants are checked when they are first chosen, and a slow GPU gets short submissions.
#include "compiler/plan/first_use.h"
#include "support/cards.h"
#include "support/trial.h"
#include "tfvk/tfvk.h"

#ifndef _WIN32
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

static size_t warnings;

static bool hear(void *context, const tfvk_event *event)
{
    (void)context;
    assert_int_equal(event->kind, TFVK_EVENT_WARNING);
    assert_contains(event->text, "failed its check");
    warnings++;
    return true;
}

// Each call is a new process, as far as the device's record goes.
static void open_record(fixture *fx, const char *name, first_use *known)
{
    static listener counter = {.callback.hear = hear};
    warnings = 0;
    *known = (first_use){.file = scratch_file(name), .listener = &counter};
    ASSERT_OK(first_use_open(&fx->target, known, &err));
}

// The kernels for software drivers then compute nonsense, as on a driver that misreports it.
static void misreport_subgroups(fixture *fx)
{
    fx->target.device.subgroup_size = fx->target.device.subgroup_size == 16 ? 8 : 16;
}

static void a_wrong_default_is_dropped_with_a_warning_and_stays_dropped(void **state)
{
    fixture *fx = *state;
    misreport_subgroups(fx);
    for (int process = 0; process < 2; process++) {
        first_use known;
        trial s;
        open_record(fx, "wrong.json", &known);
        assert_int_equal(warnings > 0, process == 1);
        const size_t before = warnings;
        open_case(&s, fx, "standard-parallel", 0);
        assert_pass_matches(&s, "standard-parallel");
        assert_true(process == 0 ? warnings >= 2 : warnings == before);
        assert_false(variant_runs(variant_named(CHOICE_ATTENTION, "shuffle"), &fx->target));
        close_case(&s);
        first_use_close(&known);
    }
}

static void a_wrong_variant_that_was_asked_for_is_refused_by_name(void **state)
{
    fixture *fx = *state;
    misreport_subgroups(fx);
    first_use known;
    trial s;
    open_record(fx, "forced.json", &known);
    target_force_core(&fx->target);
    ASSERT_OK(target_force(&fx->target, "attention=shuffle", &err));
    open_case(&s, fx, "standard-parallel", 0);
    ASSERT_REFUSED(
        batch_plan_create(&s.model, (plan_options){.shape = s.tokens.shape}, &s.batch_plan, &err),
        TFVK_ERR_INPUT, "attention=shuffle cannot run on");
    close_case(&s);
    first_use_close(&known);
}

static void sound_variants_are_kept_and_a_damaged_file_is_ignored(void **state)
{
    fixture *fx = *state;
    static const char junk[] = "{\"wrong\": {\"attention=shuffle f32\": \"\"}, \"right\": 3}";
    write_scratch("sound.json", junk, strlen(junk));
    first_use known;
    trial s;
    open_record(fx, "sound.json", &known);
    open_case(&s, fx, "standard-parallel", 0);
    assert_pass_matches(&s, "standard-parallel");
    assert_int_equal(warnings, 0);
    close_case(&s);
    first_use_close(&known);

    open_record(fx, "sound.json", &known);
    assert_true(json_object_size(json_object_get(known.saved, "right")) > 3);
    first_use_close(&known);
}

#ifndef _WIN32
static tfvk_status crash(void *context, tfvk_error *err)
{
    (void)err;
    if (*(const bool *)context) // As the command does on Ctrl-C.
        tfvk_remove_unfinished_files();
    raise(SIGKILL);
    return TFVK_OK;
}

static void end_while_trying(fixture *fx, method m, bool is_interrupted)
{
    first_use known;
    open_record(fx, "crash.json", &known);
    assert_int_equal(warnings, 0);
    const pid_t child = fork();
    if (child == 0)
        _exit((int)first_use_try(fx->device, &fx->target, m, crash, &is_interrupted,
                                 &(tfvk_error){0}));
    int ending;
    assert_true(waitpid(child, &ending, 0) == child && WIFSIGNALED(ending));
    first_use_close(&known);
}

static void a_variant_that_ends_the_process_is_left_out_the_next_time(void **state)
{
    fixture *fx = *state;
    const method shuffle = {CHOICE_ATTENTION, variant_named(CHOICE_ATTENTION, "shuffle")};
    end_while_trying(fx, shuffle, true);
    end_while_trying(fx, shuffle, false);
    first_use known;
    for (int process = 0; process < 2; process++) {
        open_record(fx, "crash.json", &known);
        assert_int_equal(warnings, 1);
        assert_non_null(method_lack(shuffle, &fx->target));
        assert_contains(first_use_fault(&fx->target, shuffle), "ended while it was tried");
        first_use_close(&known);
    }
}
#endif

// Plans a step with dropout, on a card whose matrix kernels get that GLSL, and checks which family
// loses them.
static void assert_dropped(fixture *fx, const char *fault, choice_kind blamed)
{
    first_use known;
    trial s;
    fx->target.record = NULL;
    play_card(fx, GEFORCE, PRECISION_F16);
    fx->target = target_untuned(&fx->target);
    fx->target.device.shared_bytes = gpu_describe(fx->device)->shared_bytes;
    fx->target.emulated_matrices =
        arena_format(&fx->memory, "%s%s\n", fx->target.emulated_matrices, fault);
    open_record(fx, text_format("fault-%d.json", blamed).text, &known);
    open_case(&s, fx, "standard-parallel", 0.1);
    ASSERT_OK(batch_plan_create(
        &s.model, (plan_options){.shape = s.tokens.shape, .gradients = true}, &s.batch_plan, &err));
    assert_true(warnings > 0);
    LIST_EACH (wrong, known.record.wrong) {
        assert_int_equal(wrong->kind, blamed);
        assert_contains(first_use_fault(&fx->target, *wrong), "where the core kernel gave");
    }
    LIST_EACH (what, s.batch_plan.plan.schedule.launches)
        if (what->method.variant && what->method.kind <= CHOICE_ATTENTION)
            assert_int_equal(what->uses_matrices, what->method.kind != blamed);
    close_case(&s);
    first_use_close(&known);
}

static void faults_that_show_only_with_a_transpose_or_dropout_are_found(void **state)
{
    assert_dropped(*state,
                   "#define epilogue_if_inside(row, quad, value) "
                   "epilogue_if_inside(row, quad, (A_TRANSPOSED ? 2 : 1) * value)",
                   CHOICE_MATMUL);
    assert_dropped(*state, "#define kept(query, key) 1.0", CHOICE_ATTENTION);
}

static void assert_submissions_within(const plan *p, double most)
{
    double work = 0;
    size_t submissions = 1;
    for (size_t i = 0; i < p->schedule.order.count; i++) {
        submissions += p->commands[i].new_submission;
        work =
            (p->commands[i].new_submission ? 0 : work) + p->schedule.order.items[i].launch->flops;
        assert_true(work <= most);
    }
    assert_true(submissions > 2);
}

static void a_gpu_s_speed_is_measured_and_bounds_a_submission(void **state)
{
    fixture *fx = *state;
    first_use known;
    trial s;
    fx->target.device.type = GPU_INTEGRATED;
    target_force_core(&fx->target);
    open_record(fx, "speed.json", &known);
    bool outdated;
    ASSERT_OK(first_use_check(fx->device, &fx->target, &(schedule){0}, &outdated, &err));
    const double measured = known.record.flops;
    assert_true(measured > 0 && outdated);
    first_use_close(&known);
    open_record(fx, "speed.json", &known);
    assert_near("the speed that was kept", known.record.flops, measured, 1e-9 * measured);

    known.record.flops = 1.6e7;
    fx->target.device.type = gpu_describe(fx->device)->type;
    open_case(&s, fx, "standard-parallel", 0);
    ASSERT_OK(batch_plan_create(
        &s.model, (plan_options){.shape = {.rows = 64, .length = 20}, .gradients = true},
        &s.batch_plan, &err));
    assert_submissions_within(&s.batch_plan.plan, known.record.flops / 2);
    close_case(&s);
    first_use_close(&known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_wrong_default_is_dropped_with_a_warning_and_stays_dropped),
        DEVICE_TEST(a_wrong_variant_that_was_asked_for_is_refused_by_name),
        DEVICE_TEST(sound_variants_are_kept_and_a_damaged_file_is_ignored),
        DEVICE_TEST(faults_that_show_only_with_a_transpose_or_dropout_are_found),
#ifndef _WIN32
        DEVICE_TEST(a_variant_that_ends_the_process_is_left_out_the_next_time),
#endif
        DEVICE_TEST(a_gpu_s_speed_is_measured_and_bounds_a_submission),
    };
    return RUN_DEVICE_TESTS(tests);
}
