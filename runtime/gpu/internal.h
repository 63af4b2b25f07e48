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
    uint32_t queue_family;
    uint32_t timestamp_bits;
    double timestamp_seconds;
    bool size_control, executable_properties, portability;
} gpu_adapter;

struct gpu {
    gpu_options options;
    gpu_instance instance;
    gpu_adapter adapter;
    VkDevice handle;
    struct VolkDeviceTable vk;
    VkQueue queue;
    VkCommandPool command_pool;
    VkPipelineCache pipeline_cache;
    gpu_pipeline *pipelines;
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
    gpu_pipeline_desc desc; // Its name and code are the caller's, and not valid here.
    uint64_t code_hash;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;
};

typedef LIST(gpu_adapter) gpu_adapters;

// `options` must outlive the instance. Destroy it whether or not this succeeds.
tfvk_status instance_create(gpu_options *options, gpu_instance *out, tfvk_error *err);
void instance_destroy(gpu_instance *instance);
tfvk_status adapters_list(const gpu_instance *instance, arena *memory, gpu_adapters *out,
                          tfvk_error *err);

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
