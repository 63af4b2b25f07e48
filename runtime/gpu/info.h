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

// Cooperative matrices with fp16 operands and fp32 sums: [m, k] times [k, n].
typedef struct gpu_matrices {
    uint32_t m, n, k;
    uint32_t lanes;       // Of the subgroup that holds one.
    uint32_t max_threads; // In a workgroup of such subgroups.
    bool bfloat16;        // The operands may be bf16 too.
} gpu_matrices;

// VK_NV_cooperative_matrix2: matrices that a whole workgroup holds, loaded a tile at a time.
typedef struct gpu_tensors {
    uint32_t grain; // Every side is a multiple of this, up to 512.
    uint32_t min_threads, max_threads;
    bool bfloat16;
} gpu_tensors;

// What a kernel may ask of its conversions to fp16.
typedef struct gpu_half_modes {
    bool nearest;                // Rounding to nearest even,
    bool fp32_must_match;        // for which fp32 must then be asked too.
    bool subnormals, infinities; // Keeping them.
} gpu_half_modes;

typedef struct gpu_info {
    uint32_t index;
    gpu_type type;
    char name[256];
    char vendor[32];
    char driver[520]; // Its name and version.
    char api[16];
    char uuid[37];        // The card's, under any driver.
    char pci_address[40]; // As Linux writes it; empty if the driver does not tell.
    const char *unusable; // Why tfvk cannot run on it, or NULL.
    bool duplicate;       // Another device is the same card, and is the one to use.
    bool translated;      // Its driver turns Vulkan into another API, as Microsoft's Dozen does.

    uint64_t memory_bytes;
    uint64_t
        others_bytes; // Held by other programs when it was listed, or beyond the process's limits.
    uint64_t max_allocation;
    uint64_t max_binding;
    uint64_t max_texels;
    uint32_t max_bindings;
    uint32_t shared_bytes;
    uint32_t max_invocations;
    uint32_t max_workgroup[3];
    uint32_t cores;     // Compute units or SMs; 0 if the driver does not tell.
    bool few_registers; // A thread has about 128, where others have 256.

    uint32_t subgroup_size; // What a kernel gets when it asks for full subgroups; 0 if it cannot.
    uint32_t
        subgroup_operations; // Bit i: SPIR-V capability GroupNonUniform + i, as Vulkan has them.
    bool subgroup_extended_types; // Those operations take float16 and int64.
    bool shuffles, subgroup_sums;
    bool float16, int16, int64;
    gpu_half_modes half;
    bool keeps_infinities;   // In fp32, if a kernel asks.
    bool addresses;          // Shaders can read through device addresses.
    bool slow_storage_loads; // Texel fetches are several times faster than storage-buffer loads.
    bool short_loops;        // A thread's loops silently end after 65,535 iterations in all.
    bool hoists_loads;       // Its compiler starts all of an unrolled loop's loads, and runs out of
                             // registers.
    gpu_matrices matrix;     // Zero if it has none that this build can use.
    gpu_tensors tensors;     // The same.
    bool unused_matrices;    // It has some, and this build's toolchain was too old for them.
    bool unused_bfloat16;    // The same, for its bf16 ones alone.
    bool timestamps;
} gpu_info;

const char *gpu_type_name(gpu_type type);

// The memory that is tfvk's to use.
static inline uint64_t gpu_room(const gpu_info *info)
{
    return info->memory_bytes - info->others_bytes;
}
