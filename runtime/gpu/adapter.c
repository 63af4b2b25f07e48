// Asking each physical device what it is and what it can do.
#include "base/container.h"
#include "base/numbers.h"
#include "base/system.h"
#include "gpu/internal.h"

enum { MAX_QUEUE_FAMILIES = 32, NEEDED_BINDINGS = 12 };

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

bool has_extension(vk_extensions list, const char *name)
{
    for (uint32_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].extensionName, name) == 0)
            return true;
    return false;
}

// A queue that draws nothing is best: work on it holds up no desktop.
static bool find_queue(gpu_adapter *adapter)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    const VkQueueFamilyProperties *best = NULL;
    ARRAY_EACH (family, families, count) {
        const bool frees_desktop =
            best && best->queueFlags & ~family->queueFlags & VK_QUEUE_GRAPHICS_BIT;
        if (family->queueFlags & VK_QUEUE_COMPUTE_BIT &&
            (!best || (frees_desktop && family->timestampValidBits)))
            best = family;
    }
    if (!best)
        return false;
    adapter->transfer_family = adapter->queue_family = (uint32_t)(best - families);
    ARRAY_EACH (family, families, count)
        if ((family->queueFlags & ~(VkQueueFlags)VK_QUEUE_SPARSE_BINDING_BIT) ==
            VK_QUEUE_TRANSFER_BIT)
            adapter->transfer_family = (uint32_t)(family - families);
    adapter->timestamp_bits = best->timestampValidBits;
    adapter->info.timestamps = adapter->timestamp_bits > 0;
    return true;
}

static void read_memory(gpu_adapter *adapter, vk_extensions list)
{
    gpu_info *info = &adapter->info;
    // A software device's heap is a made-up figure: it draws on the host's memory.
    if (info->type == GPU_SOFTWARE) {
        info->memory_bytes = machine_memory_bytes();
        return;
    }
    VkPhysicalDeviceMemoryProperties2 all = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budgets = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    if (has_extension(list, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        vk_chain(&all, &budgets);
    vkGetPhysicalDeviceMemoryProperties2(adapter->handle, &all);

    for (uint32_t i = 0; i < all.memoryProperties.memoryHeapCount; i++) {
        const VkMemoryHeap heap = all.memoryProperties.memoryHeaps[i];
        const uint64_t budget = budgets.heapBudget[i];
        const uint64_t others = budget ? heap.size - MIN(budget, heap.size) : 0;
        // An integrated GPU's heaps are all the same memory, and the local one is often the
        // smallest.
        if (info->type == GPU_INTEGRATED) {
            info->memory_bytes += heap.size;
            info->others_bytes += others;
        } else if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && heap.size > info->memory_bytes) {
            info->memory_bytes = heap.size;
            info->others_bytes = others;
        }
    }
}

// Such a device's memory is the process's. Some is left for the driver's compiler.
static void heed_host_limits(gpu_info *info)
{
    if (info->type != GPU_SOFTWARE && info->type != GPU_INTEGRATED)
        return;
    const uint64_t own = address_space_left(),
                   shared = container_memory_limit(OWN_GROUPS_FILE, GROUPS_FOLDER);
    const uint64_t limit = MIN(own, shared), room = limit - MIN(256 * MIB, limit / 2);
    if (room < gpu_room(info))
        info->others_bytes = info->memory_bytes - room;
}

static void read_limits(gpu_adapter *adapter, const VkPhysicalDeviceLimits *limits)
{
    gpu_info *info = &adapter->info;
    info->max_binding = limits->maxStorageBufferRange;
    info->max_texels = limits->maxTexelBufferElements;
    info->max_bindings = limits->maxPerStageDescriptorStorageBuffers;
    info->shared_bytes = limits->maxComputeSharedMemorySize;
    info->max_invocations =
        MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    memcpy(info->max_workgroup, limits->maxComputeWorkGroupSize, sizeof info->max_workgroup);
    adapter->timestamp_seconds = (double)limits->timestampPeriod * 1e-9;
}

static void read_subgroups(gpu_adapter *adapter, const VkPhysicalDeviceVulkan11Properties *v11,
                           const VkPhysicalDeviceSubgroupSizeControlProperties *sizes)
{
    gpu_info *info = &adapter->info;
    if (v11->subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT)
        info->subgroup_operations = v11->subgroupSupportedOperations;
    info->shuffles = (info->subgroup_operations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) &&
                     (info->subgroup_operations & VK_SUBGROUP_FEATURE_BALLOT_BIT);
    info->subgroup_sums = info->subgroup_operations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;

    // A driver with one size, such as NVK, need not let a kernel ask for it.
    adapter->pins_size = sizes->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    adapter->size_control &= adapter->pins_size || sizes->minSubgroupSize == sizes->maxSubgroupSize;
    if (adapter->size_control) {
        adapter->least_lanes = sizes->minSubgroupSize;
        adapter->most_lanes = sizes->maxSubgroupSize;
        adapter->most_subgroups = sizes->maxComputeWorkgroupSubgroups;
    } else if (info->type == GPU_SOFTWARE) {
        adapter->least_lanes = adapter->most_lanes = v11->subgroupSize;
    }
    info->subgroup_size = MAX(adapter->least_lanes, MIN(adapter->most_lanes, 32U));

    // Vulkan does not count registers. GPUs that offer narrow subgroups do so because they have
    // few.
    const uint32_t narrowest = adapter->least_lanes ? adapter->least_lanes : v11->subgroupSize;
    info->few_registers = narrowest < 32 && info->type != GPU_SOFTWARE;
}

static gpu_half_modes half_modes(const VkPhysicalDeviceVulkan12Properties *v12)
{
    const VkShaderFloatControlsIndependence tied = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    const bool fp32_must_match = v12->roundingModeIndependence == tied;
    return (gpu_half_modes){
        .nearest = v12->shaderRoundingModeRTEFloat16 &&
                   (!fp32_must_match || v12->shaderRoundingModeRTEFloat32),
        .fp32_must_match = fp32_must_match,
        .infinities = v12->shaderSignedZeroInfNanPreserveFloat16,
        .subnormals = v12->shaderDenormPreserveFloat16 && v12->denormBehaviorIndependence != tied,
    };
}

static void write_uuid(const uint8_t *uuid, char *out)
{
    for (int i = 0; i < (int)VK_UUID_SIZE; i++)
        out += snprintf(out, 4, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}

static void read_properties(gpu_adapter *adapter, vk_extensions list, uint32_t api_version)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceVulkan11Properties v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
    VkPhysicalDeviceMaintenance4Properties buffers = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
        .maxBufferSize = UINT64_MAX};
    VkPhysicalDeviceShaderCoreProperties2AMD amd = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    const bool is_on_pci = has_extension(list, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME);
    if (is_on_pci)
        vk_chain(&all, &pci);
    vk_chain(&all, &v11);
    vk_chain(&all, &v12);
    if (adapter->size_control)
        vk_chain(&all, &sizes);
    if (api_version >= VK_API_VERSION_1_3 ||
        has_extension(list, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
        vk_chain(&all, &buffers);
    if (has_extension(list, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
        vk_chain(&all, &amd);
    if (has_extension(list, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
        vk_chain(&all, &nvidia);
    vkGetPhysicalDeviceProperties2(adapter->handle, &all);

    gpu_info *info = &adapter->info;
    read_limits(adapter, &all.properties.limits);
    read_subgroups(adapter, &v11, &sizes);
    snprintf(info->driver, sizeof info->driver, "%s %s", v12.driverName, v12.driverInfo);
    memcpy(adapter->uuid, v11.deviceUUID, sizeof adapter->uuid);
    write_uuid(v11.deviceUUID, info->uuid);
    if (is_on_pci)
        snprintf(info->pci_address, sizeof info->pci_address, "%04x:%02x:%02x.%x", pci.pciDomain,
                 pci.pciBus, pci.pciDevice, pci.pciFunction);
    if (v11.deviceLUIDValid)
        memcpy(&adapter->luid, v11.deviceLUID, sizeof adapter->luid);
    adapter->driver_id = v12.driverID;
    info->translated = v12.driverID == VK_DRIVER_ID_MESA_DOZEN;
    info->keeps_infinities = v12.shaderSignedZeroInfNanPreserveFloat32;
    info->max_allocation = MIN(v11.maxMemoryAllocationSize, buffers.maxBufferSize);
    info->cores = MAX(amd.activeComputeUnitCount, nvidia.shaderSMCount);
    if (info->float16)
        info->half = half_modes(&v12);
    // Mesa 22's lavapipe loads from a storage buffer one lane and one word at a time; 26's does
    // not.
    const bool lavapipe = v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
    info->slow_storage_loads = lavapipe && VK_API_VERSION_MAJOR(all.properties.driverVersion) < 24;
    info->short_loops = lavapipe;
    info->hoists_loads = v12.driverID == VK_DRIVER_ID_MESA_RADV;
}

// Returns whether it has Vulkan's memory model.
static bool read_features(gpu_adapter *adapter, vk_extensions list)
{
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceVulkan12Features v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
    VkPhysicalDeviceVulkan11Features v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    vk_chain(&all, &v11);
    vk_chain(&all, &v12);
    if (has_extension(list, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
        vk_chain(&all, &sizes);
    vkGetPhysicalDeviceFeatures2(adapter->handle, &all);

    gpu_info *info = &adapter->info;
    adapter->size_control = sizes.subgroupSizeControl && sizes.computeFullSubgroups;
    adapter->device_scope = v12.vulkanMemoryModelDeviceScope;
    adapter->half_storage = v11.storageBuffer16BitAccess;
    info->float16 = v12.shaderFloat16;
    info->int16 = all.features.shaderInt16;
    info->int64 = all.features.shaderInt64;
    info->subgroup_extended_types = v12.shaderSubgroupExtendedTypes;
    info->addresses = v12.bufferDeviceAddress && info->int64 &&
                      info->type == GPU_SOFTWARE; // No GPU kernel uses them.
    return v12.vulkanMemoryModel;
}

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

    vk_extensions list = {0};
    VK_TRY(vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &list.count, NULL),
           "listing extensions");
    if (!(list.items = ARENA_NEW(memory, VkExtensionProperties, list.count)))
        return FAIL_MEMORY(err);
    VK_TRY(vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &list.count, list.items),
           "listing extensions");
    adapter->portability = has_extension(list, "VK_KHR_portability_subset");
    adapter->executable_properties =
        has_extension(list, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);

    const bool memory_model = read_features(adapter, list);
    read_properties(adapter, list, properties.apiVersion);
    read_memory(adapter, list);
    heed_host_limits(info);
    if (memory_model && info->float16 && info->int16 && adapter->size_control)
        matrices_find(instance, list, adapter);
    if (properties.apiVersion >= VK_API_VERSION_1_3) // Their kernels are SPIR-V 1.6.
        tensors_find(instance, list, adapter);
    return TFVK_OK;
}

// Some drivers give all their cards one UUID, so that only counts between drivers.
static bool is_same_card(const gpu_adapter *a, const gpu_adapter *b)
{
    if (a->luid && b->luid)
        return a->luid == b->luid;
    if (*a->info.pci_address && *b->info.pci_address && a->driver_id == b->driver_id)
        return !strcmp(a->info.pci_address, b->info.pci_address) &&
               !memcmp(a->uuid, b->uuid, sizeof a->uuid);
    return a->driver_id != b->driver_id && !memcmp(a->uuid, b->uuid, sizeof a->uuid);
}

// Of a card's devices, the first with a native driver is the one to use.
static void mark_duplicates(const gpu_adapters *all)
{
    LIST_EACH (a, *all)
        LIST_EACH (b, *all)
            a->info.duplicate |=
                !a->info.unusable && !b->info.unusable && is_same_card(a, b) &&
                (a->info.translated == b->info.translated ? b < a : a->info.translated);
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
    mark_duplicates(out);
    return TFVK_OK;
}
