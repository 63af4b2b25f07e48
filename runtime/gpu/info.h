// What a device is and what it can do, as plain data. Kernels are chosen from this alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Best first.
typedef enum gpu_type {
    GPU_DISCRETE,
    GPU_INTEGRATED,
    GPU_VIRTUAL,
    GPU_OTHER,
    GPU_SOFTWARE
} gpu_type;

// A cooperative-matrix shape with fp16 operands and fp32 sums: [m, k] times [k, n].
typedef struct gpu_matrix_shape {
    uint32_t m, n, k;
} gpu_matrix_shape;

typedef struct gpu_info {
    uint32_t index;
    gpu_type type;
    char name[256];
    char vendor[32];
    char driver[520]; // Its name and version.
    char api[16];
    const char *unusable; // Why tfvk cannot run on it, or NULL.

    uint64_t memory_bytes;
    uint64_t max_allocation;
    uint64_t max_binding;
    uint64_t max_texels;
    uint32_t max_bindings;
    uint32_t shared_bytes;
    uint32_t max_invocations;

    uint32_t subgroup_size; // What a kernel gets when it asks for full subgroups; 0 if it cannot.
    uint32_t
        subgroup_operations; // Bit i: SPIR-V capability GroupNonUniform + i, as Vulkan has them.
    bool shuffles;
    bool float16, int64;
    bool addresses;          // Shaders can read through device addresses.
    bool slow_storage_loads; // Texel fetches are several times faster than storage-buffer loads.
    bool short_loops;        // A thread's loops silently end after 65,535 passes in all.
    gpu_matrix_shape matrix; // Zero if it has none that this build can use.
    bool unused_matrices;    // It has some, and this build's toolchain was too old for them.
    bool timestamps;
} gpu_info;

const char *gpu_type_name(gpu_type type);
