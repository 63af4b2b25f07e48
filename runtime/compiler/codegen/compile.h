// From launches to pipelines: GLSL, then SPIR-V, which is kept in the cache folder, then the
// driver.
#pragma once

#include "base/bytes.h"
#include "compiler/codegen/launch.h"

// Sets pipelines[i] to that of the i-th launch. Those that the device lacks are made on all cores.
tfvk_status compile_launches(gpu *device, const launch_list *launches,
                             const gpu_pipeline **pipelines, tfvk_error *err);

// The SPIR-V of a kernel that a plugin gave as text.
tfvk_status compile_plugin_kernel(const char *glsl, arena *memory, bytes *out, tfvk_error *err);
