// Tensors in device memory, where each row is padded with zeros to a whole number of quads.
#pragma once

#include "base/precision.h"
#include "compiler/graph/shape.h"
#include "gpu/gpu.h"

// The bytes that a tensor of this shape takes, up to the next bindable offset.
uint64_t padded_bytes(tfvk_shape shape);

// These move a padded fp32 tensor's elements, in the same places, in a narrow format.
tfvk_status write_narrow(gpu_span to, precision format, tfvk_shape shape, const float *values,
                         tfvk_error *err);
tfvk_status read_narrow(gpu_span from, precision format, tfvk_shape shape, float *values,
                        tfvk_error *err);

// These move a tensor between the device and an array without padding.
tfvk_status write_padded(gpu_span to, tfvk_shape shape, const float *values, tfvk_error *err);
tfvk_status read_padded(gpu_span from, tfvk_shape shape, float *values, tfvk_error *err);
