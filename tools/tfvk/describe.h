// Models and devices, for people and as JSON.
#pragma once

#include "subjects.h"

// The lines that open a command's output: the block, its shape and parameters, and the device.
void print_model(const subject *s, const target *t);

json_t *device_json(const gpu_info *info);
json_t *workload_json(const subject *s, const target *t); // With the model's keys.
