// The most that a device does when a kernel does nothing else. Measured, never looked up.
#pragma once

#include "gpu/gpu.h"

typedef struct ceilings {
    double flops;        // fp32, in a second.
    double matrix_flops; // On its matrix units; 0 if it has none that this build can use.
    double bytes;        // Read and written, in a second.
} ceilings;

tfvk_status ceilings_measure(gpu *device, ceilings *out, tfvk_error *err);
