// The device that a command line names, and how to use it.
#pragma once

#include "arguments.h"
#include "gpu/gpu.h"
#include "io/json.h"
#include "ops/target.h"
#include "subjects.h"

extern const flag device_flags[];

typedef struct hardware {
    gpu *device;
    target target; // With the tuner's choices.
    arena memory;
} hardware;

typedef tfvk_status (*device_work)(const arguments *args, hardware *h, const subjects *set,
                                   json_t *results, tfvk_error *err);

// A whole command: opens the device, resolves the models with the preset that suits it, lets
// `work` add results, and prints them if JSON was asked for.
tfvk_status with_hardware(const arguments *args, gpu_options options, device_work work,
                          tfvk_error *err);

json_t *device_json(const gpu_info *info);
json_t *workload_json(const subject *s, const target *t, uint32_t batch); // With the model's keys.
