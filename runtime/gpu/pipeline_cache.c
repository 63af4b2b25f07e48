// The driver's compiled pipelines, kept on disk between runs.
#include "base/cache.h"
#include "base/random.h"
#include "gpu/internal.h"

#include <inttypes.h>
#include <stdlib.h>

path gpu_cache_file(const gpu_info *info, const char *name, const char *suffix)
{
    const uint64_t key =
        hash_bytes(info->name, strlen(info->name)) ^ hash_bytes(info->driver, strlen(info->driver));
    return cache_path(text_format("%s-%016" PRIx64 ".%s", name, key, suffix).text);
}

static path cache_file(const gpu *device)
{
    return gpu_cache_file(&device->adapter.info, "pipelines", "bin");
}

tfvk_status pipeline_cache_open(gpu *device, tfvk_error *err)
{
    // A driver may have no statistics for a pipeline that it did not compile.
    if (device->options.statistics)
        return TFVK_OK;
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    cache_entry saved;
    if (cache_open(cache_file(device).text, &saved)) {
        info.pInitialData = saved.data.data;
        info.initialDataSize = saved.data.size;
        device->cached_hash = hash_bytes(saved.data.data, saved.data.size);
    }
    const VkResult result =
        device->vk.vkCreatePipelineCache(device->handle, &info, NULL, &device->pipeline_cache);
    cache_close(&saved);
    return vk_check(result, "making the pipeline cache", err);
}

static void save(const gpu *device)
{
    size_t size = 0;
    if (device->vk.vkGetPipelineCacheData(device->handle, device->pipeline_cache, &size, NULL) !=
        VK_SUCCESS)
        return;
    uint8_t *content = malloc(size);
    if (content &&
        device->vk.vkGetPipelineCacheData(device->handle, device->pipeline_cache, &size, content) ==
            VK_SUCCESS &&
        hash_bytes(content, size) != device->cached_hash)
        cache_save(cache_file(device).text, (bytes){content, size});
    free(content);
}

void pipeline_cache_close(gpu *device)
{
    if (!device->pipeline_cache)
        return;
    save(device);
    device->vk.vkDestroyPipelineCache(device->handle, device->pipeline_cache, NULL);
}
