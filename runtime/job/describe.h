// Models and devices, as JSON.
#pragma once

#include "job/model_specs.h"

json_t *device_json(const gpu_info *info);
json_t *workload_json(const model_spec *s, const target *t); // With the model's keys.
