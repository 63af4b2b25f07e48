// What the devices report.
#include "pretend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 8, MAX_HOOKS = 20 };

// With several devices, each is a stand-in for the one real one.
typedef struct stand_in {
    void *loader_data;
    char kind[16];
} stand_in;

static PFN_vkGetInstanceProcAddr next_function;
static VkPhysicalDevice real_device;
static stand_in stand_ins[MAX_DEVICES];
static uint32_t device_count;

// Asked for any later than at its creation, an instance gives the top of its chain.
static hook next_hooks[MAX_HOOKS];
static const hook hooks[MAX_HOOKS];
#define NEXT(name) ((PFN_vk##name)find_hook(next_hooks, "vk" #name))

const char *wish(const char *word)
{
    const char *all = getenv("TFVK_PRETEND");
    const char *found = all ? strstr(all, word) : NULL;
    return found ? found + strlen(word) : NULL;
}

uint64_t wished_number(const char *word, uint64_t otherwise)
{
    return wish(word) ? strtoull(wish(word), NULL, 10) : otherwise;
}

PFN_vkVoidFunction find_hook(const hook *list, const char *name)
{
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return list->function;
}

static VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t *count,
                                         VkPhysicalDevice *devices)
{
    const VkResult result = NEXT(EnumeratePhysicalDevices)(instance, &(uint32_t){1}, &real_device);
    if (result < 0)
        return result;
    const char *kinds = wish("devices=") ? wish("devices=") : "software";
    for (device_count = 0; device_count == 0 || *kinds++ == ','; kinds += strcspn(kinds, ", ")) {
        stand_in *next = &stand_ins[device_count++];
        next->loader_data = *(void **)real_device;
        snprintf(next->kind, sizeof next->kind, "%.*s", (int)strcspn(kinds, ", "), kinds);
    }
    *count = devices && *count < device_count ? *count : device_count;
    for (uint32_t i = 0; devices && i < *count; i++)
        devices[i] = device_count > 1 ? (VkPhysicalDevice)&stand_ins[i] : real_device;
    return VK_SUCCESS;
}

static const char *kind_of(VkPhysicalDevice device)
{
    return (device_count > 1 ? (const stand_in *)device : stand_ins)->kind;
}

static void disguise(VkPhysicalDevice device, VkPhysicalDeviceProperties *p)
{
    const char *kind = kind_of(device);
    if (strcmp(kind, "software") != 0) {
        p->vendorID = !strcmp(kind, "intel") ? 0x8086 : !strcmp(kind, "nvidia") ? 0x10de : 0x1002;
        p->deviceType = strcmp(kind, "intel") ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
                                              : VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
        p->apiVersion = strcmp(kind, "ancient") ? p->apiVersion : VK_API_VERSION_1_1;
        snprintf(p->deviceName, sizeof p->deviceName, "pretended %s", kind);
    }
    VkPhysicalDeviceLimits *l = &p->limits;
    l->maxComputeSharedMemorySize =
        (uint32_t)wished_number("shared=", l->maxComputeSharedMemorySize);
    l->maxComputeWorkGroupInvocations =
        (uint32_t)wished_number("invocations=", l->maxComputeWorkGroupInvocations);
    l->maxComputeWorkGroupSize[1] =
        (uint32_t)wished_number("height=", l->maxComputeWorkGroupSize[1]);
    l->maxStorageBufferRange = (uint32_t)wished_number("binding=", l->maxStorageBufferRange);
    l->maxPerStageDescriptorStorageBuffers =
        (uint32_t)wished_number("buffers=", l->maxPerStageDescriptorStorageBuffers);
    l->minStorageBufferOffsetAlignment = l->minTexelBufferOffsetAlignment = 256;
    l->timestampPeriod = wish("wrapping") ? NANOSECONDS_IN_TICK : l->timestampPeriod;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *p)
{
    NEXT(GetPhysicalDeviceProperties)(real_device, p);
    disguise(device, p);
}

static void *in_chain(const void *head, VkStructureType type)
{
    VkBaseOutStructure *each = (VkBaseOutStructure *)head;
    while (each && each->sType != type)
        each = each->pNext;
    return each;
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all)
{
    NEXT(GetPhysicalDeviceProperties2)(real_device, all);
    disguise(device, &all->properties);
    VkPhysicalDeviceVulkan12Properties *v12 =
        in_chain(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    if (v12 && strcmp(kind_of(device), "amdvlk") == 0)
        v12->driverID = VK_DRIVER_ID_AMD_OPEN_SOURCE;
    if (v12 && strcmp(kind_of(device), "dozen") == 0)
        v12->driverID = VK_DRIVER_ID_MESA_DOZEN;
    VkPhysicalDeviceMaintenance4Properties *buffers =
        in_chain(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
    if (buffers)
        buffers->maxBufferSize = wished_number("buffer=", buffers->maxBufferSize);
    VkPhysicalDeviceVulkan11Properties *v11 =
        in_chain(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    if (!v11)
        return;
    v11->deviceUUID[0] ^= !strcmp(kind_of(device), "dozen");
    v11->deviceLUIDValid = wish("windows") != NULL;
    v11->deviceLUID[0] = strcmp(kind_of(device), "nvidia") ? 1 : 2;
    v11->maxMemoryAllocationSize = wished_number("allocation=", v11->maxMemoryAllocationSize);
    v11->subgroupSize = (uint32_t)wished_number("subgroup=", v11->subgroupSize);
    if (wish("no-subgroups"))
        v11->subgroupSupportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT;
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all)
{
    (void)device;
    NEXT(GetPhysicalDeviceFeatures2)(real_device, all);
    all->features.shaderInt64 &= !wish("no-int64");
    VkPhysicalDeviceVulkan12Features *v12 =
        in_chain(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (v12) {
        v12->shaderFloat16 &= !wish("no-float16");
        v12->shaderSubgroupExtendedTypes &= !wish("no-subgroups");
        v12->bufferDeviceAddress &= !wish("no-addresses");
    }
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *list)
{
    (void)device;
    const VkResult result =
        NEXT(EnumerateDeviceExtensionProperties)(real_device, layer, count, list);
    for (uint32_t i = 0; list && result >= 0 && i < *count; i++)
        if ((wish("no-size-control") && strstr(list[i].extensionName, "subgroup_size_control")) ||
            (wish("no-matrices") && strstr(list[i].extensionName, "cooperative_matrix")))
            memcpy(list[i].extensionName, "VK_hidden", strlen("VK_hidden"));
    if (list && result >= 0 && wish("others=")) // In place of one that tfvk does not use.
        strcpy(list[0].extensionName, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME); // NOLINT: it fits
    return result;
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t *count,
                                                   VkQueueFamilyProperties *families)
{
    (void)device;
    NEXT(GetPhysicalDeviceQueueFamilyProperties)(real_device, count, families);
    if (families && (wish("no-timestamps") || wish("wrapping")))
        families->timestampValidBits = wish("wrapping") ? COUNTER_BITS : 0;
}

// The card's own memory comes last, so that taking the first kind that works is wrong.
static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                              VkPhysicalDeviceMemoryProperties *memory)
{
    (void)device;
    NEXT(GetPhysicalDeviceMemoryProperties)(real_device, memory);
    const VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    const uint64_t size = wished_number("heaps=", 0);
    if (size)
        *memory = (VkPhysicalDeviceMemoryProperties){
            .memoryTypeCount = MEMORY_KINDS,
            .memoryTypes = {{.propertyFlags = mappable, .heapIndex = HOST_MEMORY},
                            {.propertyFlags = mappable | local, .heapIndex = WINDOW_MEMORY},
                            {.propertyFlags = local, .heapIndex = CARD_MEMORY}},
            .memoryHeapCount = MEMORY_KINDS,
            .memoryHeaps = {{.size = 1 << 30, .flags = 0},
                            {.size = size / 2, .flags = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
                            {.size = size, .flags = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

static void GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device,
                                               VkPhysicalDeviceMemoryProperties2 *all)
{
    GetPhysicalDeviceMemoryProperties(device, &all->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budgets =
        in_chain(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    for (uint32_t i = 0; budgets && i < all->memoryProperties.memoryHeapCount; i++)
        budgets->heapBudget[i] =
            all->memoryProperties.memoryHeaps[i].size - wished_number("others=", 0);
}

// The loader's chain has two structures of one type, which their `function` tells apart.
static void *find_link(const void *info, VkStructureType type)
{
    VkLayerInstanceCreateInfo *link = in_chain(info, type);
    while (link->function != VK_LAYER_LINK_INFO)
        link = in_chain(link->pNext, type);
    return link;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    VkLayerInstanceCreateInfo *link =
        find_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    const VkResult result =
        ((PFN_vkCreateInstance)next_function(NULL, "vkCreateInstance"))(info, allocator, instance);
    for (size_t i = 0; result == VK_SUCCESS && hooks[i].name; i++)
        next_hooks[i] =
            (hook){.name = hooks[i].name, .function = next_function(*instance, hooks[i].name)};
    return result;
}

static VkResult CreateDevice(VkPhysicalDevice device, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *out)
{
    (void)device;
    VkLayerDeviceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return NEXT(CreateDevice)(real_device, info, allocator, out);
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name)
{
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)GetDeviceProcAddr;
    return find_hook(device_hooks, name) ? find_hook(device_hooks, name)
                                         : next_device_function(device, name);
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char *name)
{
    return find_hook(hooks, name) ? find_hook(hooks, name)
           : next_function        ? next_function(instance, name)
                                  : NULL;
}

static const hook hooks[MAX_HOOKS] = {
    HOOK(GetInstanceProcAddr),
    HOOK(GetDeviceProcAddr),
    HOOK(CreateInstance),
    HOOK(CreateDevice),
    HOOK(EnumeratePhysicalDevices),
    HOOK(EnumerateDeviceExtensionProperties),
    HOOK(GetPhysicalDeviceProperties),
    HOOK(GetPhysicalDeviceProperties2),
    HOOK(GetPhysicalDeviceFeatures2),
    HOOK(GetPhysicalDeviceQueueFamilyProperties),
    HOOK(GetPhysicalDeviceMemoryProperties),
    HOOK(GetPhysicalDeviceMemoryProperties2),
    {0},
};

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = GetDeviceProcAddr;
    return VK_SUCCESS;
}
