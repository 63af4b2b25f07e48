// Small made-up jobs that try a device out.
#pragma once

#include "lower/launch.h"

// Runs a ragged case forward and backward, on the decision's variant and on the core kernels.
// `fault` says how the variant failed, or has TFVK_OK. What is not its fault, such as a lost
// device, is an error instead.
tfvk_status sample_variant(gpu *device, const target *t, const decision *d, tfvk_error *fault,
                           tfvk_error *err);

// The FLOPs that the core product does in a second.
tfvk_status sample_speed(gpu *device, const target *t, double *flops, tfvk_error *err);
