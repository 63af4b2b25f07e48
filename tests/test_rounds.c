// How `bench` takes its samples, under a made-up clock and card. The linker sends the library's
// calls of NAME to __wrap_NAME here.
#include "bench/benchmark.h"
#include "io/json.h"
#include "support/command.h"

enum { MOST_SAMPLES = 4096 };

// Gives a step's seconds, for a model of so many layers that has given so many samples.
typedef double (*timing)(uint32_t layers, size_t samples);

static struct pretence {
    timing step_seconds;
    double now, joules;
    size_t samples_of[3], sample_count;
    uint32_t order[MOST_SAMPLES];
    bool is_timing, has_sensors;
    size_t pipelines, timed_pipelines;
    path warnings;
} world;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
double __real_clock_seconds(void);
tfvk_status __real_bench_case_time(bench_case *c, uint64_t steps, double *seconds, tfvk_error *err);
tfvk_status __real_gpu_pipeline_create(gpu *device, const gpu_pipeline_desc *desc,
                                       const gpu_pipeline **out, tfvk_error *err);

// Until the first sample, the real one measures the ceilings.
double __wrap_clock_seconds(void)
{
    return world.sample_count ? world.now : __real_clock_seconds();
}

tfvk_status __wrap_gpu_pipeline_create(gpu *device, const gpu_pipeline_desc *desc,
                                       const gpu_pipeline **out, tfvk_error *err)
{
    __atomic_add_fetch(world.is_timing ? &world.timed_pipelines : &world.pipelines, 1,
                       __ATOMIC_RELAXED);
    return __real_gpu_pipeline_create(device, desc, out, err);
}

tfvk_status __wrap_bench_case_time(bench_case *c, uint64_t steps, double *seconds, tfvk_error *err)
{
    const uint32_t layers = c->blueprint->settings.layers;
    world.is_timing = true;
    const tfvk_status status = __real_bench_case_time(c, 1, seconds, err);
    world.is_timing = false;
    *seconds = world.step_seconds(layers, world.samples_of[layers]++);
    world.now += (double)steps * *seconds;
    world.joules += 100.0 * layers * (double)steps * *seconds;
    world.order[world.sample_count++ % MOST_SAMPLES] = layers;
    return status;
}

tfvk_status __wrap_measure_power(const sensors *s, tfvk_status (*work)(void *, tfvk_error *),
                                 void *context, double *watts, tfvk_error *err)
{
    (void)s;
    const double start = world.now, joules = world.joules;
    TRY(work(context, err));
    *watts = (world.joules - joules) / (world.now - start);
    return TFVK_OK;
}

reading __wrap_sensors_read(const sensors *s)
{
    (void)s;
    return world.has_sensors ? (reading){world.joules, 1, world.now < 5 ? 2000 : 1500, 70}
                             : (reading){NAN, NAN, NAN, NAN};
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bool hear(void *context, const tfvk_event *event)
{
    (void)context;
    if (event->kind == TFVK_EVENT_WARNING)
        world.warnings = path_format("%s%s\n", world.warnings.text, event->text);
    return true;
}

static const json_t *bench(struct pretence pretence, const char *mode, tfvk_argument last)
{
    static json_t *whole;
    json_decref(whole);
    world = pretence;
    const char *device = getenv("TFVK_TEST_DEVICE");
    const tfvk_argument arguments[] = {{"preset", "check"},
                                       {"block", "standard:layers=1"},
                                       {"block", "standard:layers=2"},
                                       {"mode", mode},
                                       last,
                                       {"device", device}};
    char *json;
    set_variable("TFVK_CACHE_DIR", built_file("tests/cache").text);
    ASSERT_OK(tfvk_command_run(TFVK_COMMAND(.name = "bench", .arguments = arguments,
                                            .argument_count = COUNT_OF(arguments) - !device,
                                            .listener.hear = hear),
                               &json, &err));
    ASSERT_OK(json_parse_object(bytes_of(json), &whole, &err));
    tfvk_free(json);
    return value_at(whole, "results");
}

static double slow_to_start(uint32_t layers, size_t samples)
{
    return 0.125 * layers * (samples < 3 ? 4 - (double)samples : 1);
}

static void warm_up_is_dropped_and_the_blocks_take_turns(void **state)
{
    (void)state;
    const json_t *results =
        bench((struct pretence){slow_to_start}, "train", (tfvk_argument){"rounds", "8"});
    for (size_t i = 0; i < 8; i++)
        assert_near("a sample",
                    json_number_value(json_array_get(value_at(results, "1.step_seconds"), i)), 0.25,
                    0);
    assert_int_equal(number_at(results, "1.warm_up_steps"), 6);
    static const uint32_t turns[] = {1, 2, 2, 1, 2, 1, 1, 2, 1, 2, 2, 1, 2, 1, 1, 2};
    assert_int_equal(world.sample_count, 12 + COUNT_OF(turns));
    assert_memory_equal(world.order + 12, turns, sizeof turns);
    assert_near("the speedup", number_at(results, "1.speedup"), 0.5, 0);
    assert_string_equal(json_string_value(value_at(results, "1.speedup_conclusion")), "slower");
    assert_string_equal(world.warnings.text, "");
    assert_true(json_is_null(value_at(results, "1.joules_per_token")));
    assert_true(world.pipelines > 0 && world.timed_pipelines == 0);
}

static void no_pipeline_is_made_while_decoding_is_timed(void **state)
{
    (void)state;
    bench((struct pretence){slow_to_start}, "decode", (tfvk_argument){"rounds", "6"});
    assert_true(world.pipelines > 0 && world.timed_pipelines == 0);
}

static double all_alike(uint32_t layers, size_t samples)
{
    (void)layers, (void)samples;
    return 0.125;
}

static double noisy(uint32_t layers, size_t samples)
{
    static const double times[] = {0.11, 0.12, 0.135, 0.15};
    return layers == 1 ? 0.125 : times[samples % COUNT_OF(times)];
}

static void sampling_goes_on_while_a_speedup_is_inconclusive(void **state)
{
    (void)state;
    const tfvk_argument none = {"batch", "1"};
    const json_t *results = bench((struct pretence){all_alike}, "infer", none);
    assert_int_equal(json_array_size(value_at(results, "1.step_seconds")), 4 / 0.125);
    assert_string_equal(json_string_value(value_at(results, "1.speedup_conclusion")),
                        "no difference");

    results = bench((struct pretence){noisy}, "infer", none);
    assert_in_range(json_array_size(value_at(results, "1.step_seconds")), 120, 128);
    assert_string_equal(json_string_value(value_at(results, "1.speedup_conclusion")),
                        "inconclusive");
    assert_contains(world.warnings.text, "are noisy");

    results = bench((struct pretence){noisy}, "infer", (tfvk_argument){"seconds", "2"});
    assert_in_range(json_array_size(value_at(results, "1.step_seconds")), 15, 16);
}

static void each_case_has_its_own_energy_and_a_falling_clock_is_told(void **state)
{
    (void)state;
    const json_t *results = bench((struct pretence){all_alike, .has_sensors = true}, "infer",
                                  (tfvk_argument){"seconds", "4"});
    assert_near("the first's power", number_at(results, "0.watts"), 100, 1e-9);
    assert_near("the second's", number_at(results, "1.watts"), 200, 1e-9);
    assert_near("its energy", number_at(results, "1.joules_per_token"), 200 * 0.125 / (3 * 19),
                1e-9);
    assert_true(number_at(results, "1.celsius") == 70 && number_at(results, "1.clock_mhz") > 0 &&
                json_is_true(value_at(results, "1.clock_fell")));
    assert_contains(world.warnings.text, "fell by 25%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warm_up_is_dropped_and_the_blocks_take_turns),
        cmocka_unit_test(no_pipeline_is_made_while_decoding_is_timed),
        cmocka_unit_test(sampling_goes_on_while_a_speedup_is_inconclusive),
        cmocka_unit_test(each_case_has_its_own_energy_and_a_falling_clock_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
