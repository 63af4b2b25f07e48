// What the files of this folder share.
#pragma once

#include "gpu/gpu.h"

#include <volk.h>

typedef struct gpu_instance {
    VkInstance handle;
    VkDebugUtilsMessengerEXT messenger;
} gpu_instance;

// A physical device, with what opening it needs beyond gpu_info.
typedef struct gpu_adapter {
    VkPhysicalDevice handle;
    gpu_info info;
    uint32_t queue_family, transfer_family; // They are the same if no queue is for copies alone.
    uint32_t timestamp_bits;
    double timestamp_seconds;
    uint8_t uuid[VK_UUID_SIZE];
    uint64_t luid; // How Windows knows the card; or 0.
    VkDriverId driver_id;
    uint32_t least_lanes, most_lanes; // The subgroup sizes that a kernel can be sure of; or 0.
    uint32_t most_subgroups;          // In a workgroup, if it asks for their size.
    bool size_control;                // A kernel can ask for full subgroups,
    bool pins_size;                   // and for their size.
    bool executable_properties, portability;
    bool device_scope; // Under the Vulkan memory model.
    bool half_storage; // Buffers can be arrays of 16-bit floats.
#ifdef TFVK_BFLOAT16_MATRIX
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV tensor_features; // Zero with no such extension.
#endif
} gpu_adapter;

struct gpu {
    gpu_options options;
    gpu_instance instance;
    gpu_adapter adapter;
    VkDevice handle;
    struct VolkDeviceTable vk;
    VkQueue queue, transfer_queue;
    VkCommandPool command_pool, transfer_pool;
    bool shares_buffers; // With the transfer queue.
    VkPipelineCache pipeline_cache;
    gpu_pipeline *_Atomic pipelines;
    uint64_t cached_hash; // Of the pipeline cache as it was loaded.
    gpu_span staging;
    uint64_t used_bytes, peak_bytes;
};

struct gpu_buffer {
    gpu *device;
    VkBuffer handle;
    VkDeviceMemory memory;
    uint64_t counted_bytes;
    uint64_t address;
    void *mapped;
};

struct gpu_pipeline {
    gpu_pipeline *next;
    gpu_pipeline_desc desc; // Its code is the caller's, and not valid here.
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;
};

typedef LIST(gpu_adapter) gpu_adapters;

typedef struct vk_extensions {
    VkExtensionProperties *items;
    uint32_t count;
} vk_extensions;

bool has_extension(vk_extensions list, const char *name);

// Fills in what the adapter's info says of matrices. The rest of it must have been read.
void matrices_find(VkInstance instance, vk_extensions list, gpu_adapter *adapter);

void tensors_find(VkInstance instance, vk_extensions list, gpu_adapter *adapter); // After that.

// `options` must outlive the instance. Destroy it whether or not this succeeds.
tfvk_status instance_create(gpu_options *options, gpu_instance *out, tfvk_error *err);
void instance_destroy(gpu_instance *instance);
tfvk_status adapters_list(const gpu_instance *instance, arena *memory, gpu_adapters *out,
                          tfvk_error *err);

void wait_until_idle(const gpu *device);

tfvk_status pipeline_cache_open(gpu *device, tfvk_error *err);
void pipeline_cache_close(gpu *device);
void pipelines_destroy(gpu *device);

// Turns a result into a status, with a message that says what was being done.
tfvk_status vk_check(VkResult result, const char *doing, tfvk_error *err);

#define VK_TRY(call, doing) TRY(vk_check(call, doing, err))

// Puts `next` at the head of the pNext chain of `head`.
static inline void vk_chain(void *head, void *next)
{
    VkBaseOutStructure *first = head;
    VkBaseOutStructure *second = next;
    second->pNext = first->pNext;
    first->pNext = second;
}
