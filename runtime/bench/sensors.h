// A card's power, clock and temperature: from NVML for NVIDIA's driver, and otherwise from Linux's
// files for the card.
#pragma once

#include "base/file.h"
#include "gpu/info.h"

// What the system does not give is NaN.
typedef struct reading {
    double joules; // Since some time in the past.
    double watts;
    double megahertz, celsius;
} reading;

typedef struct sensors {
    path card;          // Its folder among the PCI devices.
    bool is_integrated; // The power in its files includes the CPU's, so it has none of its own.
    void *nvml, *nvml_device;
} sensors;

void sensors_open(const gpu_info *device, sensors *out);
void sensors_close(sensors *s);
reading sensors_read(const sensors *s); // NULL has none.

// The same, in place of the system's folder of PCI devices and its NVML, which may be NULL.
void sensors_open_in(const gpu_info *device, const char *pci_folder, void *nvml, sensors *out);
