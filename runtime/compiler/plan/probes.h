// Two small jobs that ask a device what Vulkan does not tell.
#pragma once

#include "compiler/codegen/target.h"
#include "gpu/gpu.h"

// The FLOPs that the core product does in a second.
tfvk_status probe_speed(gpu *device, const target *t, double *flops, tfvk_error *err);

// Whether a lane holds the same elements of a matrix of sums as of an operand.
tfvk_status probe_layouts(gpu *device, const target *t, bool *are_alike, tfvk_error *err);
