// The work in a step of `gpt2` in bf16, as it is planned for a large card. Nothing runs.
#include "job/model_specs.h"
#include "ops/ops.h"
#include "support/fixture.h"
#include "train/outline.h"

static step_cost plan_gpt2(const fixture *fx, const char *block, void (*inspect)(const schedule *s))
{
    target t = {.device = fx->target.device, .precision = PRECISION_BF16};
    t.device.type = GPU_DISCRETE;
    t.device.cores = 96;
    t.device.memory_bytes = 24 * GIB;
    t.device.others_bytes = 0;
    t.device.max_binding = t.device.max_allocation = 4 * GIB - 1;
    t.device.short_loops = false;

    request req = {.given = {.items = &(argument){"block", block}, .count = 1}};
    model_specs models = {0};
    step_outline step;
    ASSERT_OK(model_specs_resolve(&req, (model_defaults){.preset = "gpt2"}, &models, &err));
    ASSERT_OK(step_outline_create(models.list.items->blueprint, &t, MODE_TRAIN, (muon_options){0},
                                  models.list.items->shape, &step, &err));
    if (inspect)
        inspect(&step.batch_plan.plan.schedule);
    const step_cost cost = step_outline_cost(&step);
    step_outline_destroy(&step);
    model_specs_close(&models);
    return cost;
}

static void the_simplified_block_takes_no_more_than_the_standard_one(void **state)
{
    const step_cost standard = plan_gpt2(*state, "standard", NULL);
    const step_cost simplified = plan_gpt2(*state, "simplified", NULL);
    assert_in_range(standard.launches, 300, 400);
    assert_in_range(standard.bytes, 20e9, 27e9);
    assert_true(simplified.launches <= standard.launches && simplified.bytes < standard.bytes);
}

static void the_gallery_costs_little_more(void **state)
{
    static const struct {
        const char *block;
        double activations, launches; // The most, against the standard block's.
    } limits[] = {{"gated-deltanet", 2, 2},    {"kimi-delta", 2, 2},   {"mamba", 2, 2},
                  {"hyper-connections", 4, 3}, {"forgetting", 1.3, 2}, {"multi-token", 2, 2}};
    const step_cost standard = plan_gpt2(*state, "standard", NULL);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const step_cost own = plan_gpt2(*state, limits[i].block, NULL);
        assert_in_range(own.activation_bytes, 1,
                        limits[i].activations * (double)standard.activation_bytes);
        assert_in_range(own.launches, 1, limits[i].launches * (double)standard.launches);
    }
}

static bool is_weight_gradient(const launch *what)
{
    return what->flops > 0 && what->node->op->lower == lower_matmul && sums_over_rows(what->node);
}

static void assert_weight_gradients_have_company(const schedule *s)
{
    size_t count = 0;
    LIST_EACH (own, s->order) {
        if (!is_weight_gradient(own->launch))
            continue;
        bool has_company = false;
        LIST_EACH (other, s->order)
            has_company |= other->level == own->level && other->launch->flops > 0 &&
                           !is_weight_gradient(other->launch);
        assert_true(has_company);
        count++;
    }
    assert_int_equal(count, 12 * 4 + 1);
}

static void a_weight_s_gradient_runs_beside_an_activation_s(void **state)
{
    plan_gpt2(*state, "standard", assert_weight_gradients_have_company);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_simplified_block_takes_no_more_than_the_standard_one),
        DEVICE_TEST(the_gallery_costs_little_more),
        DEVICE_TEST(a_weight_s_gradient_runs_beside_an_activation_s),
    };
    return RUN_DEVICE_TESTS(tests);
}
