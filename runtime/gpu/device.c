// Choosing a device and opening it.
#include "base/numbers.h"
#include "base/text.h"
#include "gpu/internal.h"

#include <stdlib.h>
#include <string.h>

tfvk_status gpu_enumerate(arena *memory, gpu_list *devices, tfvk_error *err)
{
    gpu_options options = {0};
    gpu_instance instance;
    gpu_adapters adapters = {0};
    tfvk_status status = instance_create(&options, &instance, err);
    if (status == TFVK_OK)
        status = adapters_list(&instance, memory, &adapters, err);
    instance_destroy(&instance);
    TRY(status);
    LIST_EACH (adapter, adapters)
        if (!LIST_PUSH(memory, *devices, adapter->info))
            return FAIL_MEMORY(err);
    return TFVK_OK;
}

static bool is_wanted(const gpu_info *info, const char *wanted)
{
    if (!wanted)
        return true;
    if (wanted[strspn(wanted, "0123456789")] == '\0' && strlen(wanted) < 3) // "3060" is a name.
        return strcmp(wanted, text_format("%u", info->index).text) == 0;
    return text_contains_ignoring_case(info->name, wanted) ||
           text_contains_ignoring_case(info->vendor, wanted) ||
           text_contains_ignoring_case(info->driver, wanted) ||
           strcmp(gpu_type_name(info->type), wanted) == 0;
}

static bool is_better(const gpu_info *a, const gpu_info *b)
{
    if (!a->unusable != !b->unusable)
        return !a->unusable;
    if (a->duplicate != b->duplicate)
        return b->duplicate;
    return a->type != b->type ? a->type < b->type : a->memory_bytes > b->memory_bytes;
}

static tfvk_status choose(const gpu_adapters *adapters, const char *wanted, gpu_adapter *out,
                          tfvk_error *err)
{
    const gpu_adapter *best = NULL;
    LIST_EACH (adapter, *adapters)
        if (is_wanted(&adapter->info, wanted) && (!best || is_better(&adapter->info, &best->info)))
            best = adapter;
    if (!best) {
        error_set(err, TFVK_ERR_INPUT, "no device matches '%s'; there is", wanted);
        LIST_EACH (adapter, *adapters)
            error_append(err, "%s %u: %s", adapter->info.index ? "," : "", adapter->info.index,
                         adapter->info.name);
        return TFVK_ERR_INPUT;
    }
    if (best->info.unusable)
        return FAIL(err, TFVK_ERR_DEVICE, "cannot use %s: %s", best->info.name,
                    best->info.unusable);
    *out = *best;
    return TFVK_OK;
}

static tfvk_status create_device(gpu *device, tfvk_error *err)
{
    const gpu_adapter *adapter = &device->adapter;
    const char *extensions[6];
    const float priority = 1;
    VkDeviceQueueCreateInfo queues[2];
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        queues[i] = (VkDeviceQueueCreateInfo){
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
            .queueFamilyIndex = i ? adapter->transfer_family : adapter->queue_family,
            .queueCount = 1,
            .pQueuePriorities = &priority,
        };
    VkPhysicalDeviceVulkan12Features v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .shaderFloat16 = adapter->info.float16,
        .shaderSubgroupExtendedTypes = adapter->info.subgroup_extended_types,
        .bufferDeviceAddress = adapter->info.addresses,
        .vulkanMemoryModel = adapter->info.matrix.m > 0,
        // Without it, that model would forbid a plugin's memoryBarrierShared().
        .vulkanMemoryModelDeviceScope = adapter->info.matrix.m > 0 && adapter->device_scope,
    };
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &v12,
        .queueCreateInfoCount = adapter->transfer_family == adapter->queue_family ? 1 : 2,
        .pQueueCreateInfos = queues,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt16 = adapter->info.int16,
                                                        .shaderInt64 = adapter->info.int64},
    };
    if (adapter->portability)
        extensions[info.enabledExtensionCount++] = "VK_KHR_portability_subset";

    VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE,
    };
    if (adapter->size_control) {
        extensions[info.enabledExtensionCount++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
        vk_chain(&info, &sizes);
    }
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        .pipelineExecutableInfo = VK_TRUE,
    };
    if (device->options.statistics) {
        extensions[info.enabledExtensionCount++] =
            VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
        vk_chain(&info, &statistics);
    }
#ifdef TFVK_COOPERATIVE_MATRIX
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .cooperativeMatrix = VK_TRUE,
    };
    if (adapter->info.matrix.m) {
        extensions[info.enabledExtensionCount++] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
        vk_chain(&info, &matrices);
    }
#endif
#ifdef TFVK_BFLOAT16_MATRIX
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR,
        .shaderBFloat16Type = VK_TRUE,
        .shaderBFloat16CooperativeMatrix = VK_TRUE,
    };
    if (adapter->info.matrix.bfloat16) {
        extensions[info.enabledExtensionCount++] = VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME;
        vk_chain(&info, &bfloat16);
    }
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV tensors = adapter->tensor_features;
    VkPhysicalDeviceVulkan11Features v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        .storageBuffer16BitAccess = VK_TRUE,
    };
    VkPhysicalDeviceMaintenance4Features sizes_by_id = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES,
        .maintenance4 = VK_TRUE,
    };
    if (tensors.cooperativeMatrixFlexibleDimensions) {
        extensions[info.enabledExtensionCount++] = VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME;
        vk_chain(&info, &tensors);
        vk_chain(&info, &v11);
        vk_chain(&info, &sizes_by_id);
    }
#endif

    VkDevice handle;
    VK_TRY(vkCreateDevice(adapter->handle, &info, NULL, &handle), "opening the device");
    device->handle = handle;
    volkLoadDeviceTable(&device->vk, handle);
    device->vk.vkGetDeviceQueue(handle, adapter->queue_family, 0, &device->queue);
    device->vk.vkGetDeviceQueue(handle, adapter->transfer_family, 0, &device->transfer_queue);
    return TFVK_OK;
}

static tfvk_status create_pool(const gpu *device, uint32_t family, VkCommandPool *out,
                               tfvk_error *err)
{
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = family};
    return vk_check(device->vk.vkCreateCommandPool(device->handle, &pool, NULL, out),
                    "making a command pool", err);
}

static tfvk_status start(gpu *device, arena *memory, tfvk_error *err)
{
    gpu_adapters adapters = {0};
    TRY(instance_create(&device->options, &device->instance, err));
    TRY(adapters_list(&device->instance, memory, &adapters, err));
    TRY(choose(&adapters, device->options.device, &device->adapter, err));
    device->options.statistics &= device->adapter.executable_properties;
    TRY_IN(create_device(device, err), err, "%s", device->adapter.info.name);

    TRY(create_pool(device, device->adapter.queue_family, &device->command_pool, err));
    TRY(create_pool(device, device->adapter.transfer_family, &device->transfer_pool, err));
    return pipeline_cache_open(device, err);
}

tfvk_status gpu_open(const gpu_options *options, gpu **out, tfvk_error *err)
{
    *out = NULL;
    gpu *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_MEMORY(err);
    device->options = *options;
    arena memory = {0};
    const tfvk_status status = start(device, &memory, err);
    arena_free(&memory);
    if (status == TFVK_OK)
        *out = device;
    else
        gpu_close(device);
    return status;
}

void gpu_close(gpu *device)
{
    if (!device)
        return;
    if (device->handle) {
        gpu_buffer_destroy(device->staging.buffer);
        pipelines_destroy(device);
        pipeline_cache_close(device);
        device->vk.vkDestroyCommandPool(device->handle, device->command_pool, NULL);
        device->vk.vkDestroyCommandPool(device->handle, device->transfer_pool, NULL);
        device->vk.vkDestroyDevice(device->handle, NULL);
    }
    instance_destroy(&device->instance);
    free(device);
}

void wait_until_idle(const gpu *device)
{
    device->vk.vkQueueWaitIdle(device->queue);
    if (device->shares_buffers)
        device->vk.vkQueueWaitIdle(device->transfer_queue);
}

void gpu_expect_transfers(gpu *device)
{
    device->shares_buffers = device->adapter.transfer_family != device->adapter.queue_family;
}

const gpu_info *gpu_describe(const gpu *device)
{
    return &device->adapter.info;
}

bool gpu_is_lost(gpu *device)
{
    return device->vk.vkQueueWaitIdle(device->queue) == VK_ERROR_DEVICE_LOST;
}
