// Buffers, and moving data between them and the host.
#include "base/numbers.h"
#include "base/text.h"
#include "gpu/internal.h"

#include <stdlib.h>

#define STAGING_SIZE (8 * MIB)

// How well a memory type suits a place; 0 if not at all.
static int suitability(const gpu *device, VkMemoryPropertyFlags flags, gpu_place place)
{
    const VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const bool local = flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    if (flags &
        ~(mappable | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT))
        return 0;
    if (place == GPU_ON_HOST)
        return (flags & mappable) != mappable
                   ? 0
                   : (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT ? 3 : 2 - local);
    if (local)
        return flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT ? 2 : 3;
    // Across a discrete card's bus, training would crawl with no sign of why.
    return device->adapter.info.type != GPU_DISCRETE;
}

// Tries the types that suit, best first.
static VkResult allocate(gpu_buffer *buffer, gpu_place place)
{
    const gpu *device = buffer->device;
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties memory;
    device->vk.vkGetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    vkGetPhysicalDeviceMemoryProperties(device->adapter.handle, &memory);

    const VkMemoryAllocateFlagsInfo addressable = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (int wanted = 3; wanted > 0; wanted--) {
        for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
            const VkMemoryType type = memory.memoryTypes[i];
            if (!(needs.memoryTypeBits >> i & 1) ||
                suitability(device, type.propertyFlags, place) != wanted ||
                needs.size > memory.memoryHeaps[type.heapIndex].size)
                continue;
            const VkMemoryAllocateInfo info = {
                .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                .pNext = device->adapter.info.addresses ? &addressable : NULL,
                .allocationSize = needs.size,
                .memoryTypeIndex = i,
            };
            VkDeviceMemory handle;
            result = device->vk.vkAllocateMemory(device->handle, &info, NULL, &handle);
            if (result == VK_SUCCESS) {
                buffer->memory = handle;
                return device->vk.vkBindBufferMemory(device->handle, buffer->handle, handle, 0);
            }
        }
    }
    return result;
}

static tfvk_status back_with_memory(gpu_buffer *buffer, uint64_t size, gpu_place place,
                                    tfvk_error *err)
{
    const gpu *device = buffer->device;
    const bool addresses = device->adapter.info.addresses;
    const label doing = text_format("allocating %s, with %s in use", text_bytes(size).text,
                                    text_bytes(device->used_bytes).text);
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 (addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0U),
        .sharingMode =
            device->shares_buffers ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = 2,
        .pQueueFamilyIndices =
            (const uint32_t[]){device->adapter.queue_family, device->adapter.transfer_family},
    };
    VK_TRY(device->vk.vkCreateBuffer(device->handle, &info, NULL, &buffer->handle), doing.text);
    VK_TRY(allocate(buffer, place), doing.text);
    if (place == GPU_ON_HOST)
        VK_TRY(device->vk.vkMapMemory(device->handle, buffer->memory, 0, VK_WHOLE_SIZE, 0,
                                      &buffer->mapped),
               doing.text);
    if (addresses) {
        const VkBufferDeviceAddressInfo which = {
            .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer->handle};
        buffer->address = device->vk.vkGetBufferDeviceAddress(device->handle, &which);
    }
    return TFVK_OK;
}

tfvk_status gpu_buffer_create(gpu *device, uint64_t size, gpu_place place, gpu_span *out,
                              tfvk_error *err)
{
    *out = (gpu_span){0};
    const gpu_info *info = &device->adapter.info;
    if (size > info->max_allocation)
        return FAIL(err, TFVK_ERR_MEMORY,
                    "one tensor needs %s, and %s allocates at most %s at a time",
                    text_bytes(size).text, info->name, text_bytes(info->max_allocation).text);
    gpu_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return FAIL_MEMORY(err);
    buffer->device = device;
    const tfvk_status status = back_with_memory(buffer, size, place, err);
    if (status != TFVK_OK) {
        gpu_buffer_destroy(buffer);
        return status;
    }
    buffer->counted_bytes = place == GPU_ON_DEVICE ? size : 0;
    device->used_bytes += buffer->counted_bytes;
    device->peak_bytes = MAX(device->peak_bytes, device->used_bytes);
    *out = (gpu_span){.buffer = buffer, .offset = 0, .size = size};
    return TFVK_OK;
}

void gpu_buffer_destroy(gpu_buffer *buffer)
{
    if (!buffer)
        return;
    gpu *device = buffer->device;
    wait_until_idle(device);
    device->vk.vkDestroyBuffer(device->handle, buffer->handle, NULL);
    device->vk.vkFreeMemory(device->handle, buffer->memory, NULL);
    device->used_bytes -= buffer->counted_bytes;
    free(buffer);
}

void *gpu_mapped(gpu_span span)
{
    return (char *)span.buffer->mapped + span.offset;
}

uint64_t gpu_address(gpu_span span)
{
    return span.buffer->address + span.offset;
}

label gpu_room_text(const gpu_info *info)
{
    return info->others_bytes > info->memory_bytes / 50
               ? text_format("%s free of %s", text_bytes(gpu_room(info)).text,
                             text_bytes(info->memory_bytes).text)
               : text_bytes(gpu_room(info));
}

uint64_t gpu_used_bytes(const gpu *device)
{
    return device->used_bytes;
}

uint64_t gpu_peak_bytes(const gpu *device)
{
    return device->peak_bytes;
}

void gpu_set_peak(gpu *device, uint64_t peak)
{
    device->peak_bytes = MAX(peak, device->used_bytes);
}

static tfvk_status run_once(gpu *device, const gpu_command *command, tfvk_error *err)
{
    gpu_program *program;
    TRY(gpu_program_create(device, command, 1, false, &program, err));
    const tfvk_status status = gpu_run(program, err);
    gpu_program_destroy(program);
    return status;
}

// Through the staging buffer, a piece at a time. One of `from` and `to` is NULL.
static tfvk_status transfer(gpu_span span, const char *from, char *to, tfvk_error *err)
{
    gpu *device = span.buffer->device;
    if (!device->staging.buffer)
        TRY(gpu_buffer_create(device, MIN(STAGING_SIZE, device->adapter.info.max_allocation),
                              GPU_ON_HOST, &device->staging, err));
    for (uint64_t done = 0; done < span.size; done += device->staging.size) {
        const uint64_t size = MIN(device->staging.size, span.size - done);
        const gpu_span near = gpu_subspan(device->staging, 0, size);
        const gpu_span far = gpu_subspan(span, done, size);
        if (from)
            memcpy(gpu_mapped(near), from + done, size);
        TRY(run_once(
            device,
            &(gpu_command){.kind = GPU_COPY, .spans = {from ? near : far, from ? far : near}},
            err));
        if (to)
            memcpy(to + done, gpu_mapped(near), size);
    }
    return TFVK_OK;
}

tfvk_status gpu_write(gpu_span to, const void *data, tfvk_error *err)
{
    return transfer(to, data, NULL, err);
}

tfvk_status gpu_read(gpu_span from, void *data, tfvk_error *err)
{
    return transfer(from, NULL, data, err);
}

tfvk_status gpu_fill(gpu_span span, uint32_t word, tfvk_error *err)
{
    return run_once(span.buffer->device,
                    &(gpu_command){.kind = GPU_FILL, .spans = {span}, .push = {word}}, err);
}
