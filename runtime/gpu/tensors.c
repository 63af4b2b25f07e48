// Finding the workgroup matrices of VK_NV_cooperative_matrix2.
#include "base/numbers.h"
#include "gpu/internal.h"

#ifdef TFVK_BFLOAT16_MATRIX // A toolchain that has bf16 has this older extension too.
enum { MIN_THREADS = 128, MAX_THREADS = 256, MAX_SIDE = 512, MAX_SHAPES = 256 };
enum { KERNEL_SHARED_BYTES = 4096 }; // More than any of these kernels declares.

typedef VkCooperativeMatrixFlexibleDimensionsPropertiesNV shape;

typedef struct shapes {
    shape items[MAX_SHAPES];
    uint32_t count;
} shapes;

// The finest grain at that size of workgroup; 0 if there is none.
static uint32_t grain_at(const shapes *all, uint32_t threads, VkComponentTypeKHR operands,
                         VkComponentTypeKHR sums)
{
    uint32_t finest = 0;
    ARRAY_EACH (s, all->items, all->count) {
        const uint32_t grain = MAX(s->MGranularity, MAX(s->NGranularity, s->KGranularity));
        if (s->scope == VK_SCOPE_WORKGROUP_KHR && s->workgroupInvocations == threads &&
            s->AType == operands && s->BType == operands && s->CType == sums &&
            s->ResultType == sums && (!finest || grain < finest))
            finest = grain;
    }
    return finest;
}

// One that serves both sizes; 0 if there is none.
static uint32_t grain_of(const shapes *all, VkComponentTypeKHR operands, VkComponentTypeKHR sums)
{
    const uint32_t small = grain_at(all, MIN_THREADS, operands, sums);
    const uint32_t large = grain_at(all, MAX_THREADS, operands, sums);
    return small && large ? MAX(small, large) : 0;
}

static bool has_all_parts(const gpu_adapter *adapter)
{
    VkPhysicalDeviceCooperativeMatrix2PropertiesNV limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV};
    vkGetPhysicalDeviceProperties2(
        adapter->handle,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &limits});
    const VkPhysicalDeviceCooperativeMatrix2FeaturesNV *has = &adapter->tensor_features;
    return has->cooperativeMatrixWorkgroupScope && has->cooperativeMatrixFlexibleDimensions &&
           has->cooperativeMatrixReductions && has->cooperativeMatrixConversions &&
           has->cooperativeMatrixPerElementOperations && has->cooperativeMatrixTensorAddressing &&
           limits.cooperativeMatrixWorkgroupScopeMaxWorkgroupSize >= MAX_THREADS &&
           limits.cooperativeMatrixFlexibleDimensionsMaxDimension >= MAX_SIDE &&
           limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory + KERNEL_SHARED_BYTES <=
               adapter->info.shared_bytes;
}

void tensors_find(VkInstance instance, vk_extensions list, gpu_adapter *adapter)
{
    if (!adapter->info.matrix.m || !adapter->half_storage ||
        !has_extension(list, VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME))
        return;
    adapter->tensor_features.sType =
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV;
    vkGetPhysicalDeviceFeatures2(
        adapter->handle,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &adapter->tensor_features});
    adapter->tensor_features.cooperativeMatrixBlockLoads = VK_FALSE; // It needs device addresses.

    const PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV list_shapes =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV)
            vkGetInstanceProcAddr(
                instance, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV");
    shapes all = {.count = MAX_SHAPES};
    ARRAY_EACH (s, all.items, all.count)
        s->sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV;
    if (!has_all_parts(adapter) || !list_shapes ||
        list_shapes(adapter->handle, &all.count, all.items) < 0)
        return;

    // Results are stored through sums of f16, in either format.
    const uint32_t f16 =
                       grain_of(&all, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR),
                   stored =
                       grain_of(&all, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT16_KHR),
                   bf16 = grain_of(&all, VK_COMPONENT_TYPE_BFLOAT16_KHR,
                                   VK_COMPONENT_TYPE_FLOAT32_KHR);
    if (f16 && stored)
        adapter->info.tensors = (gpu_tensors){.grain = MAX(MAX(f16, stored), bf16),
                                              .min_threads = MIN_THREADS,
                                              .max_threads = MAX_THREADS,
                                              .bfloat16 = bf16 > 0};
}
#else
void tensors_find(VkInstance instance, vk_extensions list, gpu_adapter *adapter)
{
    (void)instance, (void)list, (void)adapter;
}
#endif
