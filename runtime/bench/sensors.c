#include "bench/sensors.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define PCI_FOLDER "/sys/bus/pci/devices"

// Each call of NVML gives 0 for success. Its first kind of clock and of temperature are the core's.
enum { NVML_SUCCESS = 0, NVML_CORE = 0 };

static bool nvml_call(void *nvml, const char *name)
{
    int (*call)(void) = library_symbol(nvml, name);
    return call && call() == NVML_SUCCESS;
}

static double nvml_of_core(const sensors *s, const char *name)
{
    int (*call)(void *, int, unsigned *) = library_symbol(s->nvml, name);
    unsigned value;
    return call && call(s->nvml_device, NVML_CORE, &value) == NVML_SUCCESS ? (double)value : NAN;
}

static reading read_nvml(const sensors *s)
{
    int (*energy)(void *, unsigned long long *) =
        library_symbol(s->nvml, "nvmlDeviceGetTotalEnergyConsumption");
    int (*power)(void *, unsigned *) = library_symbol(s->nvml, "nvmlDeviceGetPowerUsage");
    unsigned long long millijoules;
    unsigned milliwatts;
    return (reading){
        .joules = energy && energy(s->nvml_device, &millijoules) == NVML_SUCCESS
                      ? (double)millijoules / 1e3
                      : NAN,
        .watts =
            power && power(s->nvml_device, &milliwatts) == NVML_SUCCESS ? milliwatts / 1e3 : NAN,
        .megahertz = nvml_of_core(s, "nvmlDeviceGetClockInfo"),
        .celsius = nvml_of_core(s, "nvmlDeviceGetTemperature"),
    };
}

// Drivers name one thing differently. This takes the first of `names` that is above zero, in any
// folder inside `parent`.
static double first_number(const sensors *s, const char *parent, const char *names)
{
    arena memory = {0};
    name_list folders = {0};
    tfvk_error ignored;
    folder_list(&memory, path_format("%s/%s", s->card.text, parent).text, "", &folders, &ignored);
    double value = 0;
    for (uint32_t i = 0; *choice_name(names, i).text; i++)
        for (size_t f = 0; f < folders.count && !(value > 0); f++) {
            input_file file;
            if (file_open_within(
                    path_format("%s/%s", folders.items[f], choice_name(names, i).text).text,
                    64 * KIB, &file, &ignored) == TFVK_OK)
                value = strtod(text_format("%.*s", BYTES_PRINTED(file.content)).text, NULL);
            file_close(&file);
        }
    arena_free(&memory);
    return value > 0 ? value : NAN;
}

static reading read_files(const sensors *s)
{
    const double amdgpu = first_number(s, "hwmon", "freq1_input") / 1e6,
                 i915 = first_number(s, "drm", "gt_act_freq_mhz"),
                 xe = first_number(s, "tile0", "freq0/act_freq");
    const double unit = s->is_integrated ? NAN : 1e6;
    return (reading){.joules = first_number(s, "hwmon", "energy1_input|energy2_input") / unit,
                     .watts = first_number(s, "hwmon", "power1_average|power1_input") / unit,
                     .megahertz = fmax(amdgpu, fmax(i915, xe)),
                     .celsius = first_number(s, "hwmon", "temp1_input|temp2_input") / 1e3};
}

reading sensors_read(const sensors *s)
{
    return s && s->nvml_device  ? read_nvml(s)
           : s && *s->card.text ? read_files(s)
                                : (reading){NAN, NAN, NAN, NAN};
}

void sensors_open_in(const gpu_info *device, const char *pci_folder, void *nvml, sensors *out)
{
    *out = (sensors){.is_integrated = device->type == GPU_INTEGRATED};
    if (*device->pci_address)
        out->card = path_format("%s/%s", pci_folder, device->pci_address);
    if (!nvml || !nvml_call(nvml, "nvmlInit_v2")) {
        library_close(nvml);
        return;
    }
    out->nvml = nvml;
    int (*find)(const char *, void **) = library_symbol(nvml, "nvmlDeviceGetHandleByUUID");
    if (!find || find(text_format("GPU-%s", device->uuid).text, &out->nvml_device) != NVML_SUCCESS)
        out->nvml_device = NULL;
}

void sensors_open(const gpu_info *device, sensors *out)
{
    sensors_open_in(device, PCI_FOLDER,
                    strcmp(device->vendor, "NVIDIA") == 0 ? library_find(NVML_LIBRARY) : NULL, out);
}

void sensors_close(sensors *s)
{
    if (s->nvml)
        nvml_call(s->nvml, "nvmlShutdown");
    library_close(s->nvml);
    *s = (sensors){0};
}
