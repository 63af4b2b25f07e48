// Sizes past the limits of docs/compatibility.md, and sizes within them that a driver could not
// take whole.
#include "checkpoint/checkpoint.h"
#include "model/batch_plan.h"
#include "support/command.h"

#include <unistd.h>

static void sizes_past_the_limits_are_refused_by_name(void **state)
{
    (void)state;
    assert_tfvk_fails(2, "--layers: 1025 is out of range", "params --layers 1025");
    assert_tfvk_fails(2, "--d-model: 99999999999999999999 is out of range",
                      "params --d-model 99999999999999999999");
    assert_tfvk_fails(2, "is too large", "params --block standard --heads 1024 --d-head 65536");
    assert_tfvk_fails(2, "pass the limit of 16,777,216 tokens", "run --batch 1048576 %s",
                      device_flag());
    assert_tfvk_fails(1, "use a smaller model", "run --d-model 65536 --heads 64 --layers 1024 %s",
                      device_flag());
}

// The weights of each would take over 2 GiB.
static void a_step_that_cannot_run_is_refused_before_the_model_is_made(void **state)
{
    (void)state;
    static const char *const commands[] = {"run", "tune"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_tfvk_fails(
            2, "wider than the 2048",
            "%s --preset tiny --block standard --heads 1 --d-head 65536 --layers 8 %s", commands[i],
            device_flag());
    assert_true(most_memory_of_a_command() < GIB);
}

static void files_past_the_limits_are_refused_unread(void **state)
{
    (void)state;
    const path config = write_scratch("huge/config.json", "{}", 2);
    assert_int_equal(truncate(config.text, 1 << 30), 0);
    assert_tfvk_fails(2, "config.json: it is larger than the limit of 1.0 MiB",
                      "params --model '%s'", scratch_file("huge").text);
    assert_tfvk_fails(2, "larger than the limit of 128.0 MiB", "report '%s'", config.text);

    static char nested[100000] = "{\"a\":";
    memset(nested + strlen(nested), '[', sizeof nested - strlen(nested));
    assert_tfvk_fails(2, "depth", "report '%s'",
                      write_scratch("nested.json", nested, sizeof nested).text);
}

// The file is cut short, so a parser would have refused it for that.
static void results_are_counted_before_they_are_parsed(void **state)
{
    (void)state;
    static const char start[] = "{\"results\":[", result[] = "{\"a\":\"}\\\"{\\\\\",\"b\":{}},";
    enum { MOST = 10000, START = sizeof start - 1, EACH = sizeof result - 1 };
    static char text[START + (MOST + 1) * EACH];
    memcpy(text, start, START);
    for (size_t i = 0; i <= MOST; i++)
        memcpy(text + START + i * EACH, result, EACH);
    assert_tfvk_fails(2, "pass the limit of 10000", "report '%s'",
                      write_scratch("many.json", text, sizeof text).text);
    assert_tfvk_fails(2, "not valid JSON", "report '%s'",
                      write_scratch("enough.json", text, sizeof text - EACH).text);
}

// No launch may run long enough to trip a watchdog, or bind more than the least that Vulkan allows.
static void a_huge_step_is_cut_into_launches_that_any_driver_takes(void **state)
{
    (void)state;
    device_record measured = {.flops = 3e11};
    const target t = {.record = &measured,
                      .device = {.memory_bytes = 80 * GIB,
                                 .max_allocation = 4 * GIB,
                                 .max_binding = 128 * MIB,
                                 .shared_bytes = 16 * KIB,
                                 .max_invocations = 128,
                                 .max_workgroup = {128, 128, 64}}};
    catalog blocks = {0};
    settings_draft draft;
    block_spec spec;
    tfvk_settings settings;
    blueprint b;
    model m;
    batch_plan p;
    ASSERT_OK(catalog_scan_usual_places(&blocks, &err));
    ASSERT_OK(settings_preset("gpt2", &draft, &err));
    ASSERT_OK(block_spec_parse(&blocks, "standard:layers=1,d_model=2048,heads=16,context=16000",
                               &spec, &draft, &err));
    ASSERT_OK(settings_finish(&draft, &settings, &err));
    ASSERT_OK(blueprint_make(&spec, &settings, true, &b, &err));
    ASSERT_OK(model_outline(&b, &t, FOR_GRADIENTS, &m, &err));
    tfvk_error refusal;
    assert_int_equal(
        batch_plan_outline(&m,
                           (plan_options){.shape = {.rows = 4, .length = 16000}, .gradients = true},
                           &p, &refusal),
        TFVK_ERR_MEMORY);
    assert_contains(refusal.message, "use a shorter context");
    batch_plan_destroy(&p);
    ASSERT_OK(batch_plan_outline(
        &m, (plan_options){.shape = {.rows = 16, .length = 4096}, .gradients = true}, &p, &err));
    LIST_EACH (entry, p.plan.schedule.order) {
        assert_true(entry->launch->flops <= measured.flops / 4);
        assert_true(entry->launch->groups <= (uint64_t)GPU_MAX_GROUPS * GPU_MAX_GROUPS);
    }
    batch_plan_destroy(&p);
    model_destroy(&m);
    blueprint_free(&b);
    catalog_close(&blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_past_the_limits_are_refused_by_name),
        cmocka_unit_test(a_step_that_cannot_run_is_refused_before_the_model_is_made),
        cmocka_unit_test(files_past_the_limits_are_refused_unread),
        cmocka_unit_test(results_are_counted_before_they_are_parsed),
        cmocka_unit_test(a_huge_step_is_cut_into_launches_that_any_driver_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
