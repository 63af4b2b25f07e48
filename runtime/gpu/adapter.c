// Asking each physical device what it is and what it can do.
#include "base/numbers.h"
#include "base/system.h"
#include "gpu/internal.h"

enum { MAX_QUEUE_FAMILIES = 32, NEEDED_BINDINGS = 12 };

typedef struct extensions {
    VkExtensionProperties *items;
    uint32_t count;
} extensions;

const char *gpu_type_name(gpu_type type)
{
    static const char *const names[] = {"discrete", "integrated", "virtual", "other", "software"};
    return names[type];
}

static gpu_type type_of(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return GPU_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return GPU_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
        return GPU_VIRTUAL;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return GPU_SOFTWARE;
    default:
        return GPU_OTHER;
    }
}

static void identify(const VkPhysicalDeviceProperties *properties, gpu_info *info)
{
    static const struct {
        uint32_t id;
        const char *name;
    } vendors[] = {
        {0x1002, "AMD"}, {0x8086, "Intel"},    {0x10de, "NVIDIA"}, {0x106b, "Apple"},
        {0x13b5, "Arm"}, {0x5143, "Qualcomm"}, {0x1ae0, "Google"}, {VK_VENDOR_ID_MESA, "Mesa"}};
    snprintf(info->vendor, sizeof info->vendor, "0x%04x", properties->vendorID);
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].id == properties->vendorID)
            snprintf(info->vendor, sizeof info->vendor, "%s", vendors[i].name);
    snprintf(info->name, sizeof info->name, "%s", properties->deviceName);
    snprintf(info->driver, sizeof info->driver, "version %u", properties->driverVersion);
    snprintf(info->api, sizeof info->api, "%u.%u.%u", VK_API_VERSION_MAJOR(properties->apiVersion),
             VK_API_VERSION_MINOR(properties->apiVersion),
             VK_API_VERSION_PATCH(properties->apiVersion));
    info->type = type_of(properties->deviceType);
}

static bool has_extension(extensions list, const char *name)
{
    for (uint32_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].extensionName, name) == 0)
            return true;
    return false;
}

static bool find_queue(gpu_adapter *adapter)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            adapter->queue_family = i;
            adapter->timestamp_bits = families[i].timestampValidBits;
            adapter->info.timestamps = adapter->timestamp_bits > 0;
            return true;
        }
    }
    return false;
}

static uint64_t memory_budget(const gpu_adapter *adapter)
{
    // A software device's heap is a made-up figure: it draws on the host's memory.
    if (adapter->info.type == GPU_SOFTWARE)
        return host_memory_bytes();
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(adapter->handle, &memory);
    uint64_t largest = 0;
    uint64_t total = 0;
    for (uint32_t i = 0; i < memory.memoryHeapCount; i++) {
        total += memory.memoryHeaps[i].size;
        if (memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            largest = MAX(largest, memory.memoryHeaps[i].size);
    }
    // An integrated GPU's heaps are all the same memory, and the local one is often the smallest.
    return adapter->info.type == GPU_INTEGRATED ? total : largest;
}

static void read_limits(gpu_adapter *adapter, const VkPhysicalDeviceLimits *limits)
{
    gpu_info *info = &adapter->info;
    info->memory_bytes = memory_budget(adapter);
    info->max_binding = limits->maxStorageBufferRange;
    info->max_texels = limits->maxTexelBufferElements;
    info->max_bindings = limits->maxPerStageDescriptorStorageBuffers;
    info->shared_bytes = limits->maxComputeSharedMemorySize;
    info->max_invocations =
        MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    adapter->timestamp_seconds = (double)limits->timestampPeriod * 1e-9;
}

static void read_properties(gpu_adapter *adapter)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceVulkan11Properties v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
    vk_chain(&all, &v11);
    vk_chain(&all, &v12);
    if (adapter->size_control)
        vk_chain(&all, &sizes);
    vkGetPhysicalDeviceProperties2(adapter->handle, &all);

    gpu_info *info = &adapter->info;
    read_limits(adapter, &all.properties.limits);
    snprintf(info->driver, sizeof info->driver, "%s %s", v12.driverName, v12.driverInfo);
    info->max_allocation = v11.maxMemoryAllocationSize;
    if (v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT)
        info->subgroup_operations = v11.subgroupSupportedOperations;
    info->shuffles = (info->subgroup_operations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) &&
                     (info->subgroup_operations & VK_SUBGROUP_FEATURE_BALLOT_BIT);
    // Mesa 22's lavapipe loads from a storage buffer one lane and one word at a time; 26's does
    // not.
    const bool lavapipe = v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
    info->slow_storage_loads = lavapipe && VK_API_VERSION_MAJOR(all.properties.driverVersion) < 24;
    info->short_loops = lavapipe;

    adapter->size_control &= (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    if (adapter->size_control)
        info->subgroup_size = MAX(sizes.minSubgroupSize, MIN(sizes.maxSubgroupSize, 32U));
    else if (info->type == GPU_SOFTWARE)
        info->subgroup_size = v11.subgroupSize;
}

#ifdef TFVK_COOPERATIVE_MATRIX
// The largest shape that is no more than 16 on any side, which the kernels' tiles are made of.
static gpu_matrix_shape find_matrix_shape(VkInstance instance, VkPhysicalDevice device)
{
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    vk_chain(&all, &features);
    vkGetPhysicalDeviceFeatures2(device, &all);
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list_shapes =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vkGetInstanceProcAddr(
            instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");

    gpu_matrix_shape best = {0};
    VkCooperativeMatrixPropertiesKHR shapes[128];
    uint32_t count = COUNT_OF(shapes);
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (!features.cooperativeMatrix || !list_shapes || list_shapes(device, &count, shapes) < 0)
        return best;

    ARRAY_EACH (s, shapes, count) {
        const bool mixed = s->AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
                           s->BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
                           s->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
                           s->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR;
        const bool tiles = (s->MSize == 8 || s->MSize == 16) && (s->NSize == 8 || s->NSize == 16) &&
                           (s->KSize == 8 || s->KSize == 16);
        if (mixed && tiles && s->scope == VK_SCOPE_SUBGROUP_KHR &&
            s->MSize * s->NSize * s->KSize > best.m * best.n * best.k)
            best = (gpu_matrix_shape){s->MSize, s->NSize, s->KSize};
    }
    return best;
}
#endif

static tfvk_status probe(VkInstance instance, arena *memory, gpu_adapter *adapter, tfvk_error *err)
{
    gpu_info *info = &adapter->info;
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(adapter->handle, &properties);
    identify(&properties, info);
    if (properties.apiVersion < VK_API_VERSION_1_2)
        info->unusable = "its driver is older than Vulkan 1.2";
    else if (!find_queue(adapter))
        info->unusable = "it has no compute queue";
    else if (properties.limits.maxPerStageDescriptorStorageBuffers < NEEDED_BINDINGS)
        info->unusable = "it binds fewer than 12 storage buffers";
    if (info->unusable)
        return TFVK_OK;

    extensions list = {0};
    VK_TRY(vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &list.count, NULL),
           "listing extensions");
    if (!(list.items = ARENA_NEW(memory, VkExtensionProperties, list.count)))
        return FAIL_MEMORY(err);
    VK_TRY(vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &list.count, list.items),
           "listing extensions");
    adapter->portability = has_extension(list, "VK_KHR_portability_subset");
    adapter->executable_properties =
        has_extension(list, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);

    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceVulkan12Features v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
    vk_chain(&all, &v12);
    if (has_extension(list, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
        vk_chain(&all, &sizes);
    vkGetPhysicalDeviceFeatures2(adapter->handle, &all);
    adapter->size_control = sizes.subgroupSizeControl && sizes.computeFullSubgroups;
    read_properties(adapter);
    info->float16 = v12.shaderFloat16;
    info->int64 = all.features.shaderInt64;
    info->addresses = v12.bufferDeviceAddress && info->int64 &&
                      info->type == GPU_SOFTWARE; // No GPU kernel uses them.

    const bool matrices = has_extension(list, "VK_KHR_cooperative_matrix") && v12.shaderFloat16 &&
                          v12.vulkanMemoryModel && adapter->size_control;
#ifdef TFVK_COOPERATIVE_MATRIX
    // lavapipe lists them at any vector width, and crashes compiling them at all but its usual one.
    if (matrices && (info->type != GPU_SOFTWARE || info->subgroup_size == 8))
        info->matrix = find_matrix_shape(instance, adapter->handle);
#else
    (void)instance;
    info->unused_matrices = matrices;
#endif
    return TFVK_OK;
}

tfvk_status adapters_list(const gpu_instance *instance, arena *memory, gpu_adapters *out,
                          tfvk_error *err)
{
    uint32_t count = 0;
    const VkResult result = vkEnumeratePhysicalDevices(instance->handle, &count, NULL);
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && count == 0))
        return FAIL(err, TFVK_ERR_DEVICE,
                    "the installed Vulkan drivers found no device; install your GPU's driver, or "
                    "Mesa's software one (mesa-vulkan-drivers)");
    VK_TRY(result, "listing devices");
    VkPhysicalDevice *handles = ARENA_NEW(memory, VkPhysicalDevice, count);
    if (!handles)
        return FAIL_MEMORY(err);
    VK_TRY(vkEnumeratePhysicalDevices(instance->handle, &count, handles), "listing devices");

    for (uint32_t i = 0; i < count; i++) {
        gpu_adapter adapter = {.handle = handles[i], .info.index = i};
        TRY(probe(instance->handle, memory, &adapter, err));
        if (!LIST_PUSH(memory, *out, adapter))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}
