// Compute pipelines, made once for each kernel and set of constants.
#include "base/numbers.h"
#include "base/random.h"
#include "base/system.h"
#include "gpu/internal.h"

#include <stdlib.h>

static tfvk_status create_layout(const gpu *device, gpu_pipeline *pipeline, tfvk_error *err)
{
    const gpu_pipeline_desc *desc = &pipeline->desc;
    const uint32_t storage_count = (uint32_t)__builtin_popcount(desc->storage_bindings);
    if (storage_count > device->adapter.info.max_bindings)
        return FAIL(err, TFVK_ERR_DEVICE, "it binds %u buffers, and the device allows %u",
                    storage_count, device->adapter.info.max_bindings);

    VkDescriptorSetLayoutBinding bindings[GPU_MAX_BINDINGS];
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .pBindings = bindings};
    for (uint32_t i = 0; i < GPU_MAX_BINDINGS; i++) {
        if ((desc->storage_bindings | desc->texel_bindings) >> i & 1)
            bindings[set.bindingCount++] = (VkDescriptorSetLayoutBinding){
                .binding = i,
                .descriptorType = desc->texel_bindings >> i & 1
                                      ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
                                      : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
    }
    VK_TRY(
        device->vk.vkCreateDescriptorSetLayout(device->handle, &set, NULL, &pipeline->set_layout),
        "laying out its bindings");

    const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                      GPU_PUSH_WORDS * sizeof(uint32_t)};
    const VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &pipeline->set_layout,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &push,
    };
    return vk_check(
        device->vk.vkCreatePipelineLayout(device->handle, &layout, NULL, &pipeline->layout),
        "laying out its bindings", err);
}

static tfvk_status compile(const gpu *device, gpu_pipeline *pipeline, tfvk_error *err)
{
    const gpu_pipeline_desc *desc = &pipeline->desc;
    TRY(create_layout(device, pipeline, err));
    const VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = desc->spirv_size,
        .pCode = desc->spirv,
    };
    VkShaderModule module;
    VK_TRY(device->vk.vkCreateShaderModule(device->handle, &code, NULL, &module),
           "reading its SPIR-V");

    VkSpecializationMapEntry entries[GPU_MAX_CONSTANTS];
    for (uint32_t i = 0; i < GPU_MAX_CONSTANTS; i++)
        entries[i] =
            (VkSpecializationMapEntry){i, i * (uint32_t)sizeof(uint32_t), sizeof(uint32_t)};
    const VkSpecializationInfo constants = {GPU_MAX_CONSTANTS, entries, sizeof desc->constants,
                                            desc->constants};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = device->adapter.info.subgroup_size,
    };
    const bool pinned = desc->full_subgroups && device->adapter.size_control;
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = device->options.statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage =
            {
                .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = pinned ? &size : NULL,
                .flags = pinned ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main",
                .pSpecializationInfo = desc->specialized ? &constants : NULL,
            },
        .layout = pipeline->layout,
    };
    const VkResult result = device->vk.vkCreateComputePipelines(
        device->handle, device->pipeline_cache, 1, &info, NULL, &pipeline->handle);
    device->vk.vkDestroyShaderModule(device->handle, module, NULL);
    return vk_check(result, "compiling it", err);
}

static void destroy(const gpu *device, gpu_pipeline *pipeline)
{
    device->vk.vkDestroyPipeline(device->handle, pipeline->handle, NULL);
    device->vk.vkDestroyPipelineLayout(device->handle, pipeline->layout, NULL);
    device->vk.vkDestroyDescriptorSetLayout(device->handle, pipeline->set_layout, NULL);
    free(pipeline);
}

// A plugin's code may be unloaded and another's take its address, so samples of the code count too.
static uint64_t code_hash(const gpu_pipeline_desc *desc)
{
    return hash_bytes(desc->spirv, MIN(desc->spirv_size, 4 * KIB)) ^ desc->spirv_size;
}

static bool matches(const gpu_pipeline *pipeline, const gpu_pipeline_desc *desc)
{
    const gpu_pipeline_desc *own = &pipeline->desc;
    return own->spirv == desc->spirv && own->storage_bindings == desc->storage_bindings &&
           own->texel_bindings == desc->texel_bindings &&
           own->full_subgroups == desc->full_subgroups &&
           memcmp(own->constants, desc->constants, sizeof own->constants) == 0 &&
           pipeline->code_hash == code_hash(desc);
}

static const gpu_pipeline *find(const gpu_pipeline *first, const gpu_pipeline_desc *desc)
{
    while (first && !matches(first, desc))
        first = first->next;
    return first;
}

static gpu_pipeline *new_pipeline(const gpu_pipeline_desc *desc, gpu_pipeline *next)
{
    gpu_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (pipeline)
        *pipeline = (gpu_pipeline){.next = next, .desc = *desc, .code_hash = code_hash(desc)};
    return pipeline;
}

// Hands a pipeline to the device if it was compiled, and otherwise destroys it.
static void adopt(gpu *device, gpu_pipeline *pipeline)
{
    if (!pipeline->handle) {
        destroy(device, pipeline);
        return;
    }
    pipeline->next = device->pipelines;
    device->pipelines = pipeline;
}

typedef struct backlog {
    const gpu *device;
    gpu_pipeline *first;
} backlog;

static void compile_one(void *context, size_t index)
{
    const backlog *waiting = context;
    gpu_pipeline *pipeline = waiting->first;
    while (index--)
        pipeline = pipeline->next;
    tfvk_error ignored;
    compile(waiting->device, pipeline, &ignored);
}

void gpu_pipelines_prepare(gpu *device, const gpu_pipeline_desc *descs, size_t count)
{
    backlog waiting = {device};
    size_t missing = 0;
    ARRAY_EACH (desc, descs, count) {
        gpu_pipeline *fresh = find(device->pipelines, desc) || find(waiting.first, desc)
                                  ? NULL
                                  : new_pipeline(desc, waiting.first);
        if (fresh) {
            waiting.first = fresh;
            missing++;
        }
    }
    for_each_in_parallel(missing, compile_one, &waiting);
    for (gpu_pipeline *next; waiting.first; waiting.first = next) {
        next = waiting.first->next;
        adopt(device, waiting.first);
    }
}

tfvk_status gpu_pipeline_get(gpu *device, const gpu_pipeline_desc *desc, const gpu_pipeline **out,
                             tfvk_error *err)
{
    if ((*out = find(device->pipelines, desc)))
        return TFVK_OK;
    gpu_pipeline *pipeline = new_pipeline(desc, NULL);
    if (!pipeline)
        return FAIL_MEMORY(err);
    const tfvk_status status = compile(device, pipeline, err);
    adopt(device, pipeline);
    TRY_IN(status, err, "kernel %s", desc->name);
    *out = device->pipelines;
    return TFVK_OK;
}

void pipelines_destroy(gpu *device)
{
    while (device->pipelines) {
        gpu_pipeline *pipeline = device->pipelines;
        device->pipelines = pipeline->next;
        destroy(device, pipeline);
    }
}

static double statistic_value(const VkPipelineExecutableStatisticKHR *statistic)
{
    switch (statistic->format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
        return statistic->value.b32;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
        return (double)statistic->value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR:
        return (double)statistic->value.u64;
    default:
        return statistic->value.f64;
    }
}

tfvk_status gpu_pipeline_statistics(gpu *device, const gpu_pipeline *pipeline, arena *memory,
                                    gpu_statistics *out, tfvk_error *err)
{
    *out = (gpu_statistics){0};
    if (!device->options.statistics)
        return TFVK_OK;
    const VkPipelineExecutableInfoKHR which = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline->handle};
    VkPipelineExecutableStatisticKHR found[64];
    uint32_t count = COUNT_OF(found);
    for (uint32_t i = 0; i < count; i++)
        found[i] = (VkPipelineExecutableStatisticKHR){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    VK_TRY(device->vk.vkGetPipelineExecutableStatisticsKHR(device->handle, &which, &count, found),
           "asking for statistics");

    for (uint32_t i = 0; i < count; i++) {
        gpu_statistic statistic = {.value = statistic_value(&found[i])};
        memcpy(statistic.name, found[i].name, sizeof statistic.name);
        if (!LIST_PUSH(memory, *out, statistic))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}
