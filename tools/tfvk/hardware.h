// The device that a command line names, and how to use it.
#pragma once

#include "arguments.h"
#include "gpu/gpu.h"
#include "io/json.h"
#include "ops/target.h"
#include "subjects.h"

extern const flag device_flags[];

// Zero is a closed one.
typedef struct hardware {
    gpu *device;
    target target;
} hardware;

// Opens the device, and resolves the models with the preset that suits it. Close both whether or
// not this succeeds.
tfvk_status hardware_open_for(const arguments *args, gpu_options options, hardware *out,
                              subjects *models, tfvk_error *err);
void hardware_close(hardware *h);

json_t *device_json(const gpu_info *info);
