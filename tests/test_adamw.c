#include "compiler/graph/padded.h"
#include "optim/adamw.h"
#include "optim/optimizer.h"
#include "support/op_check.h"

enum { ROWS = 41, COLS = 12, COUNT = ROWS * COLS };

typedef struct bench {
    rig rig;
    ref_adamw reference;
    update_operands group;
    gpu_span state;
} bench;

static void open_bench(bench *b, fixture *fx, double clip, double loss_scale)
{
    rig *r = &b->rig;
    rig_open(r, fx, (step_spec){0});
    ref_adamw *o = &b->reference;
    *o = (ref_adamw){.rate = 1e-2,
                     .beta1 = 0.9,
                     .beta2 = 0.999,
                     .epsilon = 1e-8,
                     .weight_decay = 0.1,
                     .clip = clip,
                     .count = COUNT,
                     .decayed = clip > 0 ? COUNT : 0,
                     .steps = 0,
                     .weight = random_values(fx, COUNT, 1),
                     .mean = random_values(fx, COUNT, 0),
                     .square = random_values(fx, COUNT, 0)};
    const tfvk_shape shape = TFVK_SHAPE(ROWS, COLS);
    b->group = (update_operands){.weight = rig_input(r, shape, o->weight),
                                 .gradient = rig_input(r, shape, o->mean),
                                 .mean = rig_input(r, shape, o->mean),
                                 .square = rig_input(r, shape, o->square),
                                 .lr_scale = 4,
                                 .decays = o->decayed};
    const double hyper[8] = {
        o->rate / b->group.lr_scale, o->weight_decay, o->epsilon, clip, 1 - o->beta1, 1 - o->beta2};
    b->state = rig_input(r, ADAMW_ROWS, (double[8]){loss_scale})->storage;
    op_adamw(r->graph, &b->group,
             op_adamw_prepare(
                 r->graph, op_sum_to(r->graph, b->group.gradient, b->group.gradient, TFVK_SHAPE(1)),
                 rig_input(r, ADAMW_ROWS, hyper)->storage, b->state, loss_scale > 1));
    ASSERT_OK(schedule_graph(r->graph, &fx->target, &r->plan.schedule, &err));
    ASSERT_OK(plan_build(&r->plan, fx->device, &err));
    ASSERT_OK(plan_poison(&r->plan, &err));
}

static adamw_state step(bench *b, const double *gradient, double scale)
{
    float scaled[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        scaled[i] = (float)(gradient[i] * scale);
    adamw_state state;
    ASSERT_OK(write_padded(b->group.gradient->storage, TFVK_SHAPE(ROWS, COLS), scaled, &err));
    ASSERT_OK(gpu_run(b->rig.plan.program, &err));
    ASSERT_OK(gpu_read(gpu_subspan(b->state, 0, sizeof state), &state, &err));
    return state;
}

static void step_both(bench *b, double std, double scale)
{
    const double *gradient = random_values(b->rig.fx, COUNT, std);
    const double norm = ref_adamw_step(&b->reference, gradient);
    assert_near("the gradients' norm", step(b, gradient, scale).norm, norm, 1e-5 * norm);
}

static void close_bench(bench *b)
{
    assert_all_close("weight", rig_read(&b->rig, b->group.weight->storage, TFVK_SHAPE(ROWS, COLS)),
                     b->reference.weight, COUNT, 2e-5);
    rig_close(&b->rig);
}

static void many_steps_match_with_and_without_clipping_and_decay(void **state)
{
    fixture *fx = *state;
    for (int clip = 0; clip <= 1; clip++, fx->target.device.max_binding = KIB) {
        bench b;
        open_bench(&b, fx, clip, 1);
        for (int i = 0; i < 200; i++)
            step_both(&b, i % 3 ? 1e-2 : 3, 1);
        close_bench(&b);
    }
}

static void an_overflow_skips_the_step_and_halves_the_scale(void **state)
{
    bench b;
    open_bench(&b, *state, 1, 1024);
    step_both(&b, 1, 1024);
    double *broken = random_values(*state, COUNT, 1);
    for (int i = 0; i < 2; i++) {
        broken[COUNT - 1] = i ? NAN : INFINITY;
        const adamw_state after = step(&b, broken, 1);
        assert_true(after.factor == 0 && after.loss_scale == (i ? 256 : 512));
    }
    step_both(&b, 1, 256);
    close_bench(&b);
}

static void a_long_calm_doubles_the_scale(void **state)
{
    bench b;
    open_bench(&b, *state, 1, 1024);
    const double *gradient = random_values(*state, COUNT, 1);
    for (int i = 1; i <= 2000; i++)
        assert_int_equal(step(&b, gradient, 1).loss_scale, i < 2000 ? 1024 : 2048);
    rig_close(&b.rig);
}

static void the_rate_warms_up_and_falls_along_a_cosine(void **state)
{
    (void)state;
    const optimizer_options o = {.rate = 1e-3, .min_rate = 1e-4, .warmup = 10, .steps = 110};
    static const double wanted[][2] = {{0, 1e-4}, {9, 1e-3}, {10, 1e-3}, {60, 5.5e-4}, {110, 1e-4}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_near("the rate", rate_at(&o, (uint64_t)wanted[i][0]), wanted[i][1], 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(many_steps_match_with_and_without_clipping_and_decay),
        DEVICE_TEST(an_overflow_skips_the_step_and_halves_the_scale),
        DEVICE_TEST(a_long_calm_doubles_the_scale),
        DEVICE_TEST(the_rate_warms_up_and_falls_along_a_cosine),
    };
    return RUN_DEVICE_TESTS(tests);
}
