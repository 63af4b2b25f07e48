// Finding the cooperative matrices that tfvk's kernels can use.
#include "base/numbers.h"
#include "gpu/internal.h"

// Every card gives a lane this many of a matrix's sums, in the subgroup that suits its units.
enum { SUMS_PER_LANE = 8, MAX_SHAPES = 256 };

#ifdef TFVK_COOPERATIVE_MATRIX
typedef VkCooperativeMatrixPropertiesKHR shape;

static bool multiplies(const shape *s, VkComponentTypeKHR operands)
{
    return s->AType == operands && s->BType == operands &&
           s->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           s->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR && s->scope == VK_SCOPE_SUBGROUP_KHR;
}

static bool is_side(uint32_t size)
{
    return size == 8 || size == 16;
}

static gpu_matrices largest_of(const gpu_adapter *adapter, const shape *shapes, uint32_t count)
{
    gpu_matrices best = {0};
    ARRAY_EACH (s, shapes, count) {
        const uint32_t lanes = s->MSize * s->NSize / SUMS_PER_LANE;
        if (multiplies(s, VK_COMPONENT_TYPE_FLOAT16_KHR) && is_side(s->MSize) &&
            is_side(s->NSize) && is_side(s->KSize) && lanes >= adapter->least_lanes &&
            lanes <= adapter->most_lanes &&
            s->MSize * s->NSize * s->KSize > best.m * best.n * best.k)
            best = (gpu_matrices){.m = s->MSize, .n = s->NSize, .k = s->KSize, .lanes = lanes};
    }
    best.max_threads = (uint32_t)MIN((uint64_t)best.lanes * adapter->most_subgroups,
                                     adapter->info.max_invocations);
    return best;
}

static void find_bfloat16(gpu_adapter *adapter, const shape *shapes, uint32_t count)
{
#ifdef TFVK_BFLOAT16_MATRIX
    VkPhysicalDeviceShaderBfloat16FeaturesKHR features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
    vkGetPhysicalDeviceFeatures2(
        adapter->handle,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &features});
    gpu_matrices *found = &adapter->info.matrix;
    ARRAY_EACH (s, shapes, count)
        found->bfloat16 |= features.shaderBFloat16CooperativeMatrix &&
                           multiplies(s, VK_COMPONENT_TYPE_BFLOAT16_KHR) && s->MSize == found->m &&
                           s->NSize == found->n && s->KSize == found->k;
#else
    (void)shapes, (void)count;
    adapter->info.unused_bfloat16 = true;
#endif
}

static void find_shape(VkInstance instance, vk_extensions list, gpu_adapter *adapter)
{
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    vkGetPhysicalDeviceFeatures2(
        adapter->handle,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &features});
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list_shapes =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vkGetInstanceProcAddr(
            instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");

    shape shapes[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    ARRAY_EACH (s, shapes, count)
        *s = (shape){.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (!features.cooperativeMatrix || !list_shapes ||
        list_shapes(adapter->handle, &count, shapes) < 0)
        return;
    adapter->info.matrix = largest_of(adapter, shapes, count);
    if (has_extension(list, "VK_KHR_shader_bfloat16"))
        find_bfloat16(adapter, shapes, count);
}
#endif

// AMD's own drivers list matrices for cards before RDNA3 too, which only imitate them. Those have
// neither fast dot products of mixed signs nor bf16.
static bool are_imitated(const gpu_adapter *adapter, vk_extensions list)
{
    if (adapter->driver_id != VK_DRIVER_ID_AMD_PROPRIETARY &&
        adapter->driver_id != VK_DRIVER_ID_AMD_OPEN_SOURCE)
        return false;
    VkPhysicalDeviceShaderIntegerDotProductProperties dots = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
    if (has_extension(list, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME))
        vkGetPhysicalDeviceProperties2(
            adapter->handle,
            &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           .pNext = &dots});
    return !dots.integerDotProduct4x8BitPackedMixedSignednessAccelerated &&
           !has_extension(list, "VK_KHR_shader_bfloat16");
}

void matrices_find(VkInstance instance, vk_extensions list, gpu_adapter *adapter)
{
    if (!has_extension(list, "VK_KHR_cooperative_matrix") || are_imitated(adapter, list) ||
        !(adapter->info.subgroup_operations & VK_SUBGROUP_FEATURE_VOTE_BIT))
        return;
#ifdef TFVK_COOPERATIVE_MATRIX
    find_shape(instance, list, adapter);
#else
    (void)instance;
    adapter->info.unused_matrices = true;
#endif
}
