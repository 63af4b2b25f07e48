// An open device, with all that is known of how to use it.
#pragma once

#include "compiler/plan/first_use.h"

struct tfvk_device {
    gpu *gpu;
    target target; // With the tuner's choices.
    first_use checks;
    bool is_automatic;     // Its precision was left to tfvk.
    listener own_listener; // For a device that a program opened.
    arena memory;
};

// Zero it first, and close it whether or not this succeeds. It must stay in place, like the
// listener. The precision may be PRECISION_AUTO.
tfvk_status device_open(const gpu_options *options, precision format, listener *warnings,
                        tfvk_device *out, tfvk_error *err);
void device_close(tfvk_device *device);

// For a device with no model on it.
tfvk_status device_set_precision(tfvk_device *device, precision format, tfvk_error *err);

// Whether a GPU's matrix units take that format.
bool has_matrices_for(const gpu_info *info, precision format);

// Of the formats that matrix units take, bf16 comes first: it cannot overflow.
precision automatic_precision(bool has_bf16, bool has_f16);

// tfvk chose f16, so it may take bf16 instead for a model that overflows.
static inline bool may_widen(const tfvk_device *device)
{
    return device->is_automatic && device->target.precision == PRECISION_F16;
}

tfvk_status device_widen(tfvk_device *device, listener *notes, tfvk_error *err);
