// Variants are checked when they are first chosen, and a slow GPU gets short submissions.
#include "plan/first_use.h"
#include "support/trial.h"

static size_t warnings;

static bool hear(void *context, const tfvk_event *event)
{
    (void)context;
    assert_int_equal(event->kind, TFVK_EVENT_WARNING);
    assert_contains(event->text, "failed its check");
    warnings++;
    return true;
}

// Each call is a new process, as far as the verdicts go.
static void open_verdicts(fixture *fx, const char *name, first_use *known)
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
        open_verdicts(fx, "wrong.json", &known);
        assert_int_equal(warnings > 0, process == 1);
        const size_t before = warnings;
        open_case(&s, fx, "standard-parallel", 0);
        assert_pass_matches(&s, "standard-parallel");
        assert_true(process == 0 ? warnings >= 2 : warnings == before);
        assert_false(variant_runs(variant_named(FAMILY_ATTENTION, "shuffle"), &fx->target));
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
    open_verdicts(fx, "forced.json", &known);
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
    open_verdicts(fx, "sound.json", &known);
    open_case(&s, fx, "standard-parallel", 0);
    assert_pass_matches(&s, "standard-parallel");
    assert_int_equal(warnings, 0);
    close_case(&s);
    first_use_close(&known);

    open_verdicts(fx, "sound.json", &known);
    assert_true(json_object_get(json_object_get(known.saved, "right"), "attention=shuffle f32 8") !=
                NULL);
    first_use_close(&known);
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
    open_verdicts(fx, "speed.json", &known);
    bool outdated;
    ASSERT_OK(first_use_check(fx->device, &fx->target, &(schedule){0}, &outdated, &err));
    const double measured = known.verdicts.flops;
    assert_true(measured > 0 && outdated);
    first_use_close(&known);
    open_verdicts(fx, "speed.json", &known);
    assert_near("the speed that was kept", known.verdicts.flops, measured, 1e-9 * measured);

    known.verdicts.flops = 1.6e7;
    fx->target.device.type = gpu_describe(fx->device)->type;
    open_case(&s, fx, "standard-parallel", 0);
    ASSERT_OK(batch_plan_create(
        &s.model, (plan_options){.shape = {.rows = 64, .length = 20}, .gradients = true},
        &s.batch_plan, &err));
    assert_submissions_within(&s.batch_plan.plan, known.verdicts.flops / 2);
    close_case(&s);
    first_use_close(&known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_wrong_default_is_dropped_with_a_warning_and_stays_dropped),
        DEVICE_TEST(a_wrong_variant_that_was_asked_for_is_refused_by_name),
        DEVICE_TEST(sound_variants_are_kept_and_a_damaged_file_is_ignored),
        DEVICE_TEST(a_gpu_s_speed_is_measured_and_bounds_a_submission),
    };
    return RUN_DEVICE_TESTS(tests);
}
