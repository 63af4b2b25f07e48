// What the system tells of a card and of a container, from stand-ins for its files and for NVML.
#include "base/container.h"
#include "bench/power.h"
#include "support/test.h"

static void write_text(const char *folder, const char *name, const char *text)
{
    write_scratch(path_format("%s/%s", folder, name).text, text, strlen(text));
}

static void assert_reads(gpu_info device, void *nvml, reading wanted)
{
    sensors s;
    sensors_open_in(&device, scratch_file("pci").text, nvml, &s);
    const reading got = sensors_read(&s);
    sensors_close(&s);
    const double pairs[][2] = {{got.joules, wanted.joules},
                               {got.watts, wanted.watts},
                               {got.megahertz, wanted.megahertz},
                               {got.celsius, wanted.celsius}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!isnan(pairs[i][0]) || !isnan(pairs[i][1]))
            assert_near("a reading", pairs[i][0], pairs[i][1], 1e-6);
}

// The names and units are those of the kernel's documents for amdgpu, i915 and xe.
static void each_driver_s_files_are_read_in_its_units(void **state)
{
    (void)state;
    write_text("pci/amd/hwmon/hwmon3", "power1_average", "284000000\n");
    write_text("pci/amd/hwmon/hwmon3", "freq1_input", "2498000000\n");
    write_text("pci/amd/hwmon/hwmon3", "temp1_input", "61000\n");
    write_text("pci/amd/hwmon/hwmon3", "temp2_input", "88000\n");
    assert_reads((gpu_info){.pci_address = "amd"}, NULL, (reading){NAN, 284, 2498, 61});
    assert_reads((gpu_info){.pci_address = "amd", .type = GPU_INTEGRATED}, NULL,
                 (reading){NAN, NAN, 2498, 61});

    write_text("pci/i915/hwmon/hwmon2", "energy1_input", "91234567890\n");
    write_text("pci/i915/drm/card1", "gt_act_freq_mhz", "2400\n");
    write_text("pci/i915/drm/renderD128", "dev", "226:128\n");
    assert_reads((gpu_info){.pci_address = "i915"}, NULL, (reading){91234.56789, NAN, 2400, NAN});

    write_text("pci/xe/hwmon/hwmon0", "energy2_input", "5000000\n");
    write_text("pci/xe/hwmon/hwmon0", "temp2_input", "54000\n");
    write_text("pci/xe/tile0/gt0", "freq0/act_freq", "2850\n");
    write_text("pci/xe/tile0/gt1", "freq0/act_freq", "1200\n");
    assert_reads((gpu_info){.pci_address = "xe"}, NULL, (reading){5, NAN, 2850, 54});

    write_text("pci/asleep/hwmon/hwmon1", "freq1_input", "0\n");
    write_text("pci/asleep/hwmon/hwmon1", "power1_input", "");
    assert_reads((gpu_info){.pci_address = "asleep"}, NULL, (reading){NAN, NAN, NAN, NAN});
    assert_reads((gpu_info){0}, NULL, (reading){NAN, NAN, NAN, NAN});
}

static void *open_nvml(void)
{
    void *library;
    ASSERT_OK(library_open(built_file("tests/plugins/nvml" LIBRARY_SUFFIX).text, &library, &err));
    return library;
}

static void nvml_is_asked_about_the_card_with_that_uuid(void **state)
{
    (void)state;
    assert_reads((gpu_info){.uuid = "01234567-89ab-cdef-0123-456789abcdef"}, open_nvml(),
                 (reading){7000000000.5, 312.5, 2520, 67});
    assert_reads((gpu_info){.uuid = "ffffffff-89ab-cdef-0123-456789abcdef"}, open_nvml(),
                 (reading){NAN, 75, 2520, 67});
    assert_reads((gpu_info){.uuid = "another"}, open_nvml(), (reading){NAN, NAN, NAN, NAN});
}

static tfvk_status wait_a_little(void *context, tfvk_error *err)
{
    (void)context, (void)err;
    sleep_seconds(0.01);
    return TFVK_OK;
}

static void a_card_with_no_counter_gives_its_mean_power(void **state)
{
    (void)state;
    sensors s;
    double watts;
    sensors_open_in(&(gpu_info){.uuid = "ffffffff-89ab-cdef-0123-456789abcdef"}, "", open_nvml(),
                    &s);
    ASSERT_OK(measure_power(&s, wait_a_little, NULL, &watts, &err));
    sensors_close(&s);
    assert_near("watts", watts, 75, 1e-9);
}

static void a_counter_that_moves_in_steps_gives_the_true_power(void **state)
{
    (void)state;
    for (int start = 0; start < 100; start += 7) {
        power_meter meter = {0};
        for (int ms = start; ms < start + 1030; ms += 2)
            power_meter_add(&meter, ms / 1e3,
                            (reading){.joules = 5e6 + 30 * floor(ms / 100.0), .watts = NAN});
        assert_near("watts", power_meter_watts(&meter), 300, 1);
    }
}

static uint64_t limit_for(const char *groups)
{
    write_text("proc", "cgroup", groups);
    return container_memory_limit(scratch_file("proc/cgroup").text, scratch_file("groups").text);
}

static void a_container_has_the_least_limit_of_the_groups_above_it(void **state)
{
    (void)state;
    write_text("groups/jobs", "memory.max", "8000\n");
    write_text("groups/jobs/7", "memory.max", "max\n");
    write_text("groups/jobs/7/step", "memory.max", "9000\n");
    write_text("groups/memory", "memory.limit_in_bytes", "5000\n");
    assert_int_equal(limit_for("0::/jobs/7/step\n"), 8000);
    assert_true(limit_for("0::/\n") == UINT64_MAX);
    assert_int_equal(limit_for("5:cpu:/jobs\n4:memory:/docker/abc\n"), 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_driver_s_files_are_read_in_its_units),
        cmocka_unit_test(nvml_is_asked_about_the_card_with_that_uuid),
        cmocka_unit_test(a_card_with_no_counter_gives_its_mean_power),
        cmocka_unit_test(a_counter_that_moves_in_steps_gives_the_true_power),
        cmocka_unit_test(a_container_has_the_least_limit_of_the_groups_above_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
