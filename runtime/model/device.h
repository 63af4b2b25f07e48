// An open device, with all that is known of how to use it.
#pragma once

#include "plan/first_use.h"

struct tfvk_device {
    gpu *gpu;
    target target; // With the tuner's choices.
    first_use checks;
    listener own_listener; // For a device that a program opened.
    arena memory;
};

// Zero it first, and close it whether or not this succeeds. It must stay in place, like the
// listener.
tfvk_status device_open(const gpu_options *options, precision format, listener *warnings,
                        tfvk_device *out, tfvk_error *err);
void device_close(tfvk_device *device);
