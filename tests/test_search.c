// The quick search for kernels at `gpt2`, on a made-up card with a made-up clock. The linker sends
// the library's calls of NAME to __wrap_NAME here, so nothing is compiled or run.
#include "bench/tuner.h"
#include "compiler/plan/first_use.h"
#include "compiler/plan/sample.h"
#include "job/model_specs.h"
#include "support/fixture.h"

// Gives a method's time, against the default's.
typedef double (*slowness)(method m);

static struct pretence {
    slowness of;
    double compile_seconds;
    const char *wrong; // A variant that fails its check.
    double now, progress;
    size_t timings;
    device_record record;
    arena memory;
} world;

#define CARD_FLOPS 5e13

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
double __wrap_clock_seconds(void)
{
    return world.now;
}

tfvk_status __wrap_samples_compile(gpu *device, const sample *samples, size_t count,
                                   tfvk_error *err)
{
    (void)device, (void)samples, (void)count, (void)err;
    world.now += world.compile_seconds;
    return TFVK_OK;
}

tfvk_status __wrap_sample_time(sample *s, gpu *device, workspace *shared, double hopeless,
                               double *seconds, tfvk_error *err)
{
    (void)device, (void)shared, (void)hopeless, (void)err;
    *seconds = 0;
    LIST_EACH (what, s->plan.schedule.launches)
        *seconds += what->flops > 0 ? what->flops / CARD_FLOPS * world.of(what->method) : 0;
    world.now += 5 * *seconds;
    world.timings++;
    return TFVK_OK;
}

tfvk_status __wrap_first_use_check(gpu *device, const target *t, const schedule *s, bool *outdated,
                                   tfvk_error *err)
{
    (void)device, (void)err;
    *outdated = false;
    LIST_EACH (what, s->launches) {
        const method m = what->method;
        if (m.variant && world.wrong && !strcmp(m.variant->name, world.wrong) && !method_lack(m, t))
            *outdated = LIST_PUSH(&world.memory, world.record.wrong, method_code(m));
    }
    return TFVK_OK;
}

tfvk_status __wrap_first_use_probe_layouts(gpu *device, const target *t, tfvk_error *err)
{
    (void)device, (void)t, (void)err;
    return TFVK_OK;
}

tfvk_status __wrap_first_use_try(gpu *device, const target *t, method m, trial_work work,
                                 void *context, tfvk_error *err)
{
    (void)device, (void)t, (void)m;
    return work(context, err);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bool hear(void *context, const tfvk_event *event)
{
    (void)context;
    assert_true(event->share_done >= 0 && event->share_done <= 1);
    world.progress = event->share_done;
    return true;
}

static void play_card(fixture *fx, struct pretence pretence)
{
    arena_free(&world.memory);
    world = pretence;
    world.record.flops = CARD_FLOPS / 5;
    target *t = &fx->target;
    *t = (target){.device = t->device, .precision = PRECISION_BF16, .record = &world.record};
    t->device.type = GPU_DISCRETE;
    t->device.shared_bytes = 48 * KIB;
    t->device.max_binding = t->device.max_allocation = 2 * GIB;
    t->device.unused_matrices = t->device.unused_bfloat16 = false;
    t->device.matrix =
        (gpu_matrices){16, 16, 16, .lanes = 32, .max_threads = 1024, .bfloat16 = true};
    t->device.tensors = (gpu_tensors){32, .min_threads = 128, .max_threads = 256, .bfloat16 = true};
}

static tuned_problems search(fixture *fx, double steps)
{
    request req = {0};
    model_specs models = {0};
    tuned_problems problems;
    ASSERT_OK(model_specs_resolve(&req, (model_defaults){.preset = "gpt2"}, &models, &err));
    ASSERT_OK(tune(&(tuner_job){.blueprint = models.list.items->blueprint,
                                .device = fx->device,
                                .target = &fx->target,
                                .shape = models.list.items->shape,
                                .steps = steps,
                                .memory = &fx->memory,
                                .listener = &(listener){.callback.hear = hear}},
                   &problems, &err));
    model_specs_close(&models);
    return problems;
}

static bool is_tensor(method m)
{
    return !strcmp(m.variant->name, "tensor");
}

static double alike(method m)
{
    return m.tiles.cols == 256 ? 0.99 : 1;
}

static double wide_turned_tiles(method m)
{
    if (m.kind == CHOICE_ATTENTION)
        return m.tiles.registers ? 0.7 : 1;
    return is_tensor(m) ? 1.5 : (m.tiles.cols == 256 ? 0.8 : 1) * (m.tiles.turn ? 0.9 : 1);
}

static double tensors_first(method m)
{
    return is_tensor(m) ? 0.6 : m.tiles.rows == 256 ? 0.9 : 1;
}

static void the_fastest_are_found_and_refined_and_not_timed_again(void **state)
{
    fixture *fx = *state;
    play_card(fx, (struct pretence){wide_turned_tiles, .compile_seconds = 0.2});
    const tuned_problems problems = search(fx, 10000);
    assert_true(problems.count >= 12 && world.progress > 0.5);
    LIST_EACH (p, problems) {
        const method kept = target_tuned(&fx->target, p->usual.problem.text)->method;
        assert_true(methods_equal(kept, p->best) && p->best_seconds < 0.81 * p->usual_seconds);
        if (kept.kind == CHOICE_ATTENTION)
            assert_true(kept.tiles.registers);
        else
            assert_true(kept.tiles.cols == 256 &&
                        kept.tiles.turn == !strstr(p->usual.problem.text, " nn"));
    }
    world.timings = 0;
    assert_int_equal(search(fx, 10000).count, 0);
    assert_int_equal(world.timings, 0);
}

static void a_gain_within_noise_keeps_the_default(void **state)
{
    play_card(*state, (struct pretence){alike, .compile_seconds = 0.2});
    const tuned_problems problems = search(*state, 10000);
    assert_true(problems.count >= 12);
    LIST_EACH (p, problems)
        assert_true(methods_equal(p->best, p->usual.method));
}

static void tensor_kernels_win_only_if_they_pass_their_check(void **state)
{
    for (int wrong = 0; wrong < 2; wrong++) {
        play_card(*state, (struct pretence){tensors_first, 0.2, .wrong = wrong ? "tensor" : NULL});
        const tuned_problems problems = search(*state, 10000);
        assert_true(problems.count >= 12);
        LIST_EACH (p, problems)
            assert_int_equal(is_tensor(p->best), !wrong);
    }
}

static void a_slow_compiler_does_not_break_the_limit(void **state)
{
    static const double seconds[] = {0.7, 2, 5};
    ARRAY_EACH (each, seconds, COUNT_OF(seconds)) {
        play_card(*state, (struct pretence){tensors_first, .compile_seconds = *each});
        assert_true(search(*state, 10000).count > 0);
        assert_true(world.now > QUICK_SEARCH_SECONDS / 2 && world.now <= QUICK_SEARCH_SECONDS);
    }
}

static void a_short_run_is_not_tuned(void **state)
{
    play_card(*state, (struct pretence){tensors_first, .compile_seconds = 0.2});
    assert_int_equal(search(*state, 30).count, 0);
    assert_int_equal(world.timings, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_fastest_are_found_and_refined_and_not_timed_again),
        DEVICE_TEST(a_gain_within_noise_keeps_the_default),
        DEVICE_TEST(tensor_kernels_win_only_if_they_pass_their_check),
        DEVICE_TEST(a_slow_compiler_does_not_break_the_limit),
        DEVICE_TEST(a_short_run_is_not_tuned),
    };
    const bool failed = RUN_DEVICE_TESTS(tests);
    arena_free(&world.memory);
    return failed;
}
