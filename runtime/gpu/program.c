// Recording commands, submitting them, and waiting.
#include "gpu/internal.h"

#include <stdlib.h>

struct gpu_program {
    gpu *device;
    VkQueue queue;
    VkCommandPool pool;
    arena memory;
    LIST(VkCommandBuffer) submissions;
    LIST(VkBufferView) views;
    VkDescriptorPool descriptors;
    // Vulkan orders timestamps only within a submission, so each has one of its own before its
    // commands'.
    VkQueryPool timestamps;
    uint32_t *end_stamps; // By command. The one before it is its start.
    uint32_t command_count, stamp_count;
    VkFence fence;
    bool awaited;
    bool transfers; // It has copies or fills.
};

// One side of a barrier.
typedef struct users {
    VkPipelineStageFlags stages;
    VkAccessFlags reads, writes;
} users;

static const users host = {
    .stages = VK_PIPELINE_STAGE_HOST_BIT, .reads = VK_ACCESS_HOST_READ_BIT, .writes = 0};
static const users shaders = {.stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                              .reads = VK_ACCESS_SHADER_READ_BIT,
                              .writes = VK_ACCESS_SHADER_WRITE_BIT};
static const users any_work = {.stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT |
                                         VK_PIPELINE_STAGE_TRANSFER_BIT,
                               .reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
                               .writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};

static const users copies = {.stages = VK_PIPELINE_STAGE_TRANSFER_BIT,
                             .reads = VK_ACCESS_TRANSFER_READ_BIT,
                             .writes = VK_ACCESS_TRANSFER_WRITE_BIT};

static users work_of_queue(const gpu_program *program)
{
    return program->queue == program->device->queue ? any_work : copies;
}

static void barrier(const gpu *device, VkCommandBuffer commands, users before, users after)
{
    const VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                    .pNext = NULL,
                                    .srcAccessMask = before.writes,
                                    .dstAccessMask = after.reads | after.writes};
    device->vk.vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &memory, 0, NULL,
                                    0, NULL);
}

static tfvk_status create_pools(gpu_program *program, const gpu_command *commands, bool timed,
                                tfvk_error *err)
{
    const gpu *device = program->device;
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1},
                                    {VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, 1}};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .poolSizeCount = 2,
                                       .pPoolSizes = sizes};
    ARRAY_EACH (command, commands, program->command_count) {
        if (command->kind != GPU_DISPATCH)
            continue;
        pool.maxSets++;
        sizes[0].descriptorCount +=
            (uint32_t)__builtin_popcount(command->pipeline->desc.storage_bindings);
        sizes[1].descriptorCount +=
            (uint32_t)__builtin_popcount(command->pipeline->desc.texel_bindings);
    }
    if (pool.maxSets)
        VK_TRY(
            device->vk.vkCreateDescriptorPool(device->handle, &pool, NULL, &program->descriptors),
            "making descriptors");

    const VkQueryPoolCreateInfo queries = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = program->stamp_count,
    };
    if (timed)
        VK_TRY(device->vk.vkCreateQueryPool(device->handle, &queries, NULL, &program->timestamps),
               "making timestamps");

    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return vk_check(device->vk.vkCreateFence(device->handle, &fence, NULL, &program->fence),
                    "making a fence", err);
}

static tfvk_status bind_span(gpu_program *program, VkDescriptorSet set, uint32_t binding,
                             gpu_span span, const gpu_pipeline_desc *desc, tfvk_error *err)
{
    const gpu *device = program->device;
    const bool as_texels = desc->texel_bindings >> binding & 1;
    VkBufferView view = VK_NULL_HANDLE;
    if (as_texels) {
        const VkBufferViewCreateInfo texels = {
            .sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
            .buffer = span.buffer->handle,
            .format = desc->narrow_texels >> binding & 1 ? VK_FORMAT_R32G32_UINT
                                                         : VK_FORMAT_R32G32B32A32_SFLOAT,
            .offset = span.offset,
            .range = span.size,
        };
        if (!LIST_PUSH(&program->memory, program->views, VK_NULL_HANDLE))
            return FAIL_MEMORY(err);
        VK_TRY(device->vk.vkCreateBufferView(device->handle, &texels, NULL, &view),
               "making descriptors");
        program->views.items[program->views.count - 1] = view;
    }
    const VkWriteDescriptorSet write = {
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstSet = set,
        .dstBinding = binding,
        .descriptorCount = 1,
        .descriptorType =
            as_texels ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        .pBufferInfo = &(VkDescriptorBufferInfo){.buffer = span.buffer->handle,
                                                 .offset = span.offset,
                                                 .range = span.size},
        .pTexelBufferView = &view,
    };
    device->vk.vkUpdateDescriptorSets(device->handle, 1, &write, 0, NULL);
    return TFVK_OK;
}

static tfvk_status record_dispatch(gpu_program *program, VkCommandBuffer commands,
                                   const gpu_command *command, tfvk_error *err)
{
    const gpu *device = program->device;
    const gpu_pipeline *pipeline = command->pipeline;
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = program->descriptors,
        .descriptorSetCount = 1,
        .pSetLayouts = &pipeline->set_layout,
    };
    VkDescriptorSet set;
    VK_TRY(device->vk.vkAllocateDescriptorSets(device->handle, &info, &set), "making descriptors");
    for (uint32_t i = 0; i < GPU_MAX_BINDINGS; i++)
        if ((pipeline->desc.storage_bindings | pipeline->desc.texel_bindings) >> i & 1)
            TRY(bind_span(program, set, i, command->spans[i], &pipeline->desc, err));

    device->vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    device->vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout,
                                       0, 1, &set, 0, NULL);
    device->vk.vkCmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  sizeof command->push, command->push);
    device->vk.vkCmdDispatch(commands, command->groups[0], command->groups[1], command->groups[2]);
    return TFVK_OK;
}

static tfvk_status record_command(gpu_program *program, VkCommandBuffer commands,
                                  const gpu_command *command, tfvk_error *err)
{
    const gpu *device = program->device;
    const gpu_span first = command->spans[0];
    const gpu_span second = command->spans[1];
    if (command->kind == GPU_DISPATCH)
        return record_dispatch(program, commands, command, err);
    if (command->kind == GPU_COPY)
        device->vk.vkCmdCopyBuffer(commands, first.buffer->handle, second.buffer->handle, 1,
                                   &(VkBufferCopy){.srcOffset = first.offset,
                                                   .dstOffset = second.offset,
                                                   .size = first.size});
    else
        device->vk.vkCmdFillBuffer(commands, first.buffer->handle, first.offset, first.size,
                                   command->push[0]);
    return TFVK_OK;
}

static tfvk_status begin_submission(gpu_program *program, VkCommandBuffer *out, tfvk_error *err)
{
    const gpu *device = program->device;
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = program->pool,
        .commandBufferCount = 1,
    };
    const VkCommandBufferBeginInfo begin = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
    };
    if (!LIST_PUSH(&program->memory, program->submissions, VK_NULL_HANDLE))
        return FAIL_MEMORY(err);
    VK_TRY(device->vk.vkAllocateCommandBuffers(device->handle, &info, out), "recording commands");
    program->submissions.items[program->submissions.count - 1] = *out;
    VK_TRY(device->vk.vkBeginCommandBuffer(*out, &begin), "recording commands");
    barrier(device, *out, work_of_queue(program), work_of_queue(program));
    return TFVK_OK;
}

static void stamp(const gpu_program *program, VkCommandBuffer commands, uint32_t index)
{
    if (program->timestamps)
        program->device->vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                                program->timestamps, index);
}

static tfvk_status record(gpu_program *program, const gpu_command *list, tfvk_error *err)
{
    const gpu *device = program->device;
    const users own_work = program->transfers ? work_of_queue(program) : shaders;
    VkCommandBuffer commands;
    TRY(begin_submission(program, &commands, err));
    if (program->timestamps)
        device->vk.vkCmdResetQueryPool(commands, program->timestamps, 0, program->stamp_count);
    stamp(program, commands, 0);
    for (uint32_t i = 0; i < program->command_count; i++) {
        if (i > 0 && list[i].new_submission) {
            VK_TRY(device->vk.vkEndCommandBuffer(commands), "recording commands");
            TRY(begin_submission(program, &commands, err));
            stamp(program, commands, program->end_stamps[i] - 1);
        } else if (i > 0 && (list[i].barrier || program->timestamps)) {
            barrier(device, commands, own_work, own_work);
        }
        TRY(record_command(program, commands, &list[i], err));
        stamp(program, commands, program->end_stamps[i]);
    }
    barrier(device, commands, work_of_queue(program), host);
    return vk_check(device->vk.vkEndCommandBuffer(commands), "recording commands", err);
}

static tfvk_status create(gpu_program start, const gpu_command *commands, size_t count, bool timed,
                          gpu_program **out, tfvk_error *err)
{
    *out = NULL;
    gpu_program *program = calloc(1, sizeof *program);
    if (!program)
        return FAIL_MEMORY(err);
    *program = start;
    program->command_count = (uint32_t)count;
    program->stamp_count = 1;
    program->end_stamps = ARENA_NEW(&program->memory, uint32_t, count);
    for (size_t i = 0; program->end_stamps && i < count; i++) {
        program->transfers |= commands[i].kind != GPU_DISPATCH;
        program->stamp_count += i > 0 && commands[i].new_submission;
        program->end_stamps[i] = program->stamp_count++;
    }
    tfvk_status status =
        program->end_stamps ? create_pools(program, commands, timed, err) : FAIL_MEMORY(err);
    if (status == TFVK_OK)
        status = record(program, commands, err);
    if (status == TFVK_OK)
        *out = program;
    else
        gpu_program_destroy(program);
    return status;
}

tfvk_status gpu_program_create(gpu *device, const gpu_command *commands, size_t count, bool timed,
                               gpu_program **out, tfvk_error *err)
{
    return create(
        (gpu_program){.device = device, .queue = device->queue, .pool = device->command_pool},
        commands, count, timed, out, err);
}

tfvk_status gpu_transfer_create(gpu *device, const gpu_command *commands, size_t count,
                                gpu_program **out, tfvk_error *err)
{
    return create((gpu_program){.device = device,
                                .queue = device->transfer_queue,
                                .pool = device->transfer_pool},
                  commands, count, false, out, err);
}

void gpu_program_destroy(gpu_program *program)
{
    if (!program)
        return;
    const gpu *device = program->device;
    wait_until_idle(device);
    LIST_EACH (commands, program->submissions)
        device->vk.vkFreeCommandBuffers(device->handle, program->pool, 1, commands);
    device->vk.vkDestroyDescriptorPool(device->handle, program->descriptors, NULL);
    LIST_EACH (view, program->views)
        device->vk.vkDestroyBufferView(device->handle, *view, NULL);
    device->vk.vkDestroyQueryPool(device->handle, program->timestamps, NULL);
    device->vk.vkDestroyFence(device->handle, program->fence, NULL);
    arena_free(&program->memory);
    free(program);
}

static tfvk_status submit(gpu_program *program, VkFence fence, tfvk_error *err)
{
    const gpu *device = program->device;
    for (size_t i = 0; i < program->submissions.count; i++) {
        const VkSubmitInfo info = {
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
            .commandBufferCount = 1,
            .pCommandBuffers = &program->submissions.items[i],
        };
        VK_TRY(
            device->vk.vkQueueSubmit(program->queue, 1, &info,
                                     i + 1 == program->submissions.count ? fence : VK_NULL_HANDLE),
            "submitting work");
    }
    return TFVK_OK;
}

tfvk_status gpu_submit(gpu_program *program, tfvk_error *err)
{
    return submit(program, VK_NULL_HANDLE, err);
}

tfvk_status gpu_submit_awaited(gpu_program *program, tfvk_error *err)
{
    TRY(gpu_wait(program, err));
    TRY(submit(program, program->fence, err));
    program->awaited = true;
    return TFVK_OK;
}

tfvk_status gpu_wait(gpu_program *program, tfvk_error *err)
{
    const gpu *device = program->device;
    if (!program->awaited)
        return TFVK_OK;
    VK_TRY(device->vk.vkWaitForFences(device->handle, 1, &program->fence, VK_TRUE, UINT64_MAX),
           "running kernels");
    program->awaited = false;
    return vk_check(device->vk.vkResetFences(device->handle, 1, &program->fence), "running kernels",
                    err);
}

bool gpu_ends_within(const gpu_program *program, double seconds)
{
    const gpu *device = program->device;
    return !program->awaited ||
           device->vk.vkWaitForFences(device->handle, 1, &program->fence, VK_TRUE,
                                      (uint64_t)(1e9 * seconds)) != VK_TIMEOUT;
}

tfvk_status gpu_run(gpu_program *program, tfvk_error *err)
{
    TRY(gpu_submit_awaited(program, err));
    return gpu_wait(program, err);
}

tfvk_status gpu_program_times(gpu_program *program, double *seconds, tfvk_error *err)
{
    const gpu *device = program->device;
    const uint32_t count = program->stamp_count;
    uint64_t *ticks = calloc(count, sizeof *ticks);
    if (!ticks)
        return FAIL_MEMORY(err);
    const VkResult result = device->vk.vkGetQueryPoolResults(
        device->handle, program->timestamps, 0, count, count * sizeof *ticks, ticks, sizeof *ticks,
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    const uint64_t valid =
        UINT64_MAX >> (64 - device->adapter.timestamp_bits); // The counter wraps.
    for (uint32_t i = 0; i < program->command_count; i++) {
        const uint64_t *end = &ticks[program->end_stamps[i]];
        seconds[i] = (double)((*end - end[-1]) & valid) * device->adapter.timestamp_seconds;
    }
    free(ticks);
    return vk_check(result, "reading timestamps", err);
}
