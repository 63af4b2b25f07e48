// Compute pipelines, made once for each kernel.
#include "gpu/internal.h"

#include <stdatomic.h>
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

    const VkPushConstantRange push = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                      .offset = 0,
                                      .size = GPU_PUSH_WORDS * sizeof(uint32_t)};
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

    const gpu_adapter *adapter = &device->adapter;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = desc->subgroups == GPU_MATRIX_SUBGROUPS
                                    ? adapter->info.matrix.lanes
                                    : adapter->info.subgroup_size,
    };
    const bool full =
        desc->subgroups != GPU_ANY_SUBGROUPS && adapter->size_control && size.requiredSubgroupSize;
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = device->options.statistics
                     ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                           VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR
                     : 0,
        .stage =
            {
                .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = full && adapter->pins_size ? &size : NULL,
                .flags = full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main",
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

bool gpu_same_pipeline(const gpu_pipeline_desc *a, const gpu_pipeline_desc *b)
{
    return a->code_hash == b->code_hash && a->storage_bindings == b->storage_bindings &&
           a->texel_bindings == b->texel_bindings && a->subgroups == b->subgroups;
}

const gpu_pipeline *gpu_pipeline_find(const gpu *device, const gpu_pipeline_desc *desc)
{
    const gpu_pipeline *pipeline = device->pipelines;
    while (pipeline && !gpu_same_pipeline(&pipeline->desc, desc))
        pipeline = pipeline->next;
    return pipeline;
}

tfvk_status gpu_pipeline_create(gpu *device, const gpu_pipeline_desc *desc,
                                const gpu_pipeline **out, tfvk_error *err)
{
    *out = NULL;
    gpu_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return FAIL_MEMORY(err);
    pipeline->desc = *desc;
    const tfvk_status status = compile(device, pipeline, err);
    if (status != TFVK_OK) {
        destroy(device, pipeline);
        return status;
    }
    pipeline->next = atomic_exchange(&device->pipelines, pipeline);
    *out = pipeline;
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
