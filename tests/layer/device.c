// What the device does.
#include "pretend.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

PFN_vkGetDeviceProcAddr next_device_function;

static VkDevice own_device;
static atomic_long alive;
static uint64_t submissions, card_bytes;

#define NEXT(name) ((PFN_vk##name)next_device_function(own_device, "vk" #name))

static void require(bool sound, const char *fault)
{
    if (sound)
        return;
    fprintf(stderr, "pretend: %s\n", fault);
    _Exit(PRETEND_VIOLATION);
}

static bool is_refused(VkDevice device)
{
    static _Atomic uint64_t wished, made;
    own_device = device;
    if (atomic_exchange(&wished, wished_number("fail=", 0)) != wished)
        made = 0;
    return ++made == wished;
}

static VkResult count_if_made(VkResult result)
{
    alive += result == VK_SUCCESS;
    return result;
}

#define COUNTED(Name)                                                                              \
    static VkResult Create##Name(VkDevice device, const Vk##Name##CreateInfo *info,                \
                                 const VkAllocationCallbacks *allocator, Vk##Name *out)            \
    {                                                                                              \
        return is_refused(device)                                                                  \
                   ? VK_ERROR_OUT_OF_HOST_MEMORY                                                   \
                   : count_if_made(NEXT(Create##Name)(device, info, allocator, out));              \
    }                                                                                              \
    static void Destroy##Name(VkDevice device, Vk##Name object,                                    \
                              const VkAllocationCallbacks *allocator)                              \
    {                                                                                              \
        alive -= object != VK_NULL_HANDLE;                                                         \
        NEXT(Destroy##Name)(device, object, allocator);                                            \
    }

// clang-format off
COUNTED(Buffer) COUNTED(Fence) COUNTED(CommandPool) COUNTED(DescriptorPool) COUNTED(QueryPool)
COUNTED(ShaderModule) COUNTED(DescriptorSetLayout) COUNTED(PipelineLayout) COUNTED(PipelineCache)

static VkResult AllocateCommandBuffers(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                       VkCommandBuffer *out)
// clang-format on
{
    return is_refused(device) ? VK_ERROR_OUT_OF_HOST_MEMORY
                              : NEXT(AllocateCommandBuffers)(device, info, out);
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                        VkMemoryRequirements *needs)
{
    NEXT(GetBufferMemoryRequirements)(device, buffer, needs);
    if (wish("heaps="))
        needs->memoryTypeBits = (1 << MEMORY_KINDS) - 1;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *out)
{
    require(info->allocationSize <= wished_number("allocation=", UINT64_MAX),
            "an allocation passes the limit");
    require(!wish("heaps=") || info->memoryTypeIndex != WINDOW_MEMORY,
            "the card's small mappable window was used");
    card_bytes += info->memoryTypeIndex == CARD_MEMORY ? info->allocationSize : 0;
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    return is_refused(device) ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                              : count_if_made(NEXT(AllocateMemory)(device, &real, allocator, out));
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory,
                       const VkAllocationCallbacks *allocator)
{
    alive -= memory != VK_NULL_HANDLE;
    NEXT(FreeMemory)(device, memory, allocator);
}

static void UpdateDescriptorSets(VkDevice device, uint32_t count,
                                 const VkWriteDescriptorSet *writes, uint32_t copy_count,
                                 const VkCopyDescriptorSet *copies)
{
    require(count == 1 && writes->descriptorCount == 1, "several descriptors were written at once");
    VkWriteDescriptorSet write = *writes;
    VkDescriptorBufferInfo wide;
    if (write.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER && wish("wide-bindings")) {
        wide = (VkDescriptorBufferInfo){.buffer = write.pBufferInfo->buffer,
                                        .offset = write.pBufferInfo->offset,
                                        .range = VK_WHOLE_SIZE};
        write.pBufferInfo = &wide;
    }
    NEXT(UpdateDescriptorSets)(device, 1, &write, copy_count, copies);
}

static VkResult unless_lost(VkResult result)
{
    return submissions >= wished_number("lose=", UINT64_MAX) ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence)
{
    submissions++;
    return unless_lost(VK_SUCCESS) ? VK_ERROR_DEVICE_LOST
                                   : NEXT(QueueSubmit)(queue, count, info, fence);
}

static VkResult QueueWaitIdle(VkQueue queue)
{
    return unless_lost(NEXT(QueueWaitIdle)(queue));
}

enum { MAX_QUERIES = 64 };
static VkCommandBuffer query_writers[MAX_QUERIES];

static void CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                              VkQueryPool pool, uint32_t query)
{
    query_writers[query % MAX_QUERIES] = commands;
    NEXT(CmdWriteTimestamp)(commands, stage, pool, query);
}

static uint64_t jump_of(uint32_t query)
{
    return wish("restarting") ? (uintptr_t)query_writers[query % MAX_QUERIES] : 0;
}

static VkResult GetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t first,
                                    uint32_t count, size_t size, void *data, VkDeviceSize stride,
                                    VkQueryResultFlags flags)
{
    const VkResult result =
        NEXT(GetQueryPoolResults)(device, pool, first, count, size, data, stride, flags);
    for (uint32_t i = 0; wish("wrapping") && i < count; i++)
        ((uint64_t *)data)[i] =
            (i * 1000 / NANOSECONDS_IN_TICK - 25 + jump_of(i)) % (1 << COUNTER_BITS);
    return result;
}

static void DestroyDevice(VkDevice device, const VkAllocationCallbacks *allocator)
{
    require(alive == 0, "objects were leaked");
    require(!wish("heaps=") || card_bytes > 0 || submissions == 0,
            "nothing lay in the card's own memory");
    own_device = device;
    NEXT(DestroyDevice)(device, allocator);
}

#define PAIR(Name) HOOK(Create##Name), HOOK(Destroy##Name)

const hook device_hooks[] = {
    PAIR(Buffer),
    PAIR(Fence),
    PAIR(CommandPool),
    PAIR(DescriptorPool),
    PAIR(QueryPool),
    PAIR(ShaderModule),
    PAIR(DescriptorSetLayout),
    PAIR(PipelineLayout),
    PAIR(PipelineCache),
    HOOK(AllocateCommandBuffers),
    HOOK(CmdWriteTimestamp),
    HOOK(GetBufferMemoryRequirements),
    HOOK(AllocateMemory),
    HOOK(FreeMemory),
    HOOK(UpdateDescriptorSets),
    HOOK(QueueSubmit),
    HOOK(QueueWaitIdle),
    HOOK(GetQueryPoolResults),
    HOOK(DestroyDevice),
    {0},
};
