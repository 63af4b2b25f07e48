// What a compute shader's SPIR-V declares. This is no validator: the code is its plugin's own.
#pragma once

#include "base/file.h"
#include "gpu/info.h"

typedef struct spirv_interface {
    uint32_t bindings, read_only; // A bit for each, in set 0.
    uint32_t push_bytes;
    uint32_t workgroup[3];
    uint64_t shared_bytes;
    uint32_t subgroup_operations; // As in gpu_info.
    bool float16, int64;
    bool subgroup_extended_types;
    // Of its arithmetic and the numbers in it, and of nothing that a compiler's version decides.
    uint64_t digest;
} spirv_interface;

// Fails on code that is damaged, or that needs what tfvk gives no kernel.
tfvk_status spirv_read(const uint32_t *words, size_t size, spirv_interface *out, tfvk_error *err);

tfvk_status spirv_check_device(const spirv_interface *needs, const gpu_info *device,
                               tfvk_error *err);
