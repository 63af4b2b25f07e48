// The driver's compiled pipelines, kept on disk between runs. Drivers trust this data, so it is
// stored behind a checksum. It is only a cache: failing to read or write it is no error.
#include "base/folder.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/system.h"
#include "gpu/internal.h"

#include <inttypes.h>
#include <stdlib.h>

// Past this the cache starts afresh, which sheds the kernels of earlier versions.
#define MAX_CACHE_SIZE (256 * MIB)

path gpu_cache_file(const gpu_info *info, const char *name, const char *suffix)
{
    const path folder = cache_folder();
    const uint64_t key =
        hash_bytes(info->name, strlen(info->name)) ^ hash_bytes(info->driver, strlen(info->driver));
    return *folder.text ? path_format("%s/%s-%016" PRIx64 ".%s", folder.text, name, key, suffix)
                        : folder;
}

static path cache_file(const gpu *device)
{
    return gpu_cache_file(&device->adapter.info, "pipelines", "bin");
}

tfvk_status pipeline_cache_open(gpu *device, tfvk_error *err)
{
    if (device->options
            .statistics) // A driver may have none for a pipeline that it did not compile.
        return TFVK_OK;
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    input_file file;
    tfvk_error ignored;
    uint64_t hash;
    if (file_open(cache_file(device).text, &file, &ignored) == TFVK_OK &&
        file.content.size > sizeof hash && file.content.size < MAX_CACHE_SIZE) {
        const bytes data = {file.content.data + sizeof hash, file.content.size - sizeof hash};
        memcpy(&hash, file.content.data, sizeof hash);
        if (hash == hash_bytes(data.data, data.size)) {
            info.pInitialData = data.data;
            info.initialDataSize = data.size;
            device->cached_hash = hash;
        }
    }
    const VkResult result =
        device->vk.vkCreatePipelineCache(device->handle, &info, NULL, &device->pipeline_cache);
    file_close(&file);
    return vk_check(result, "making the pipeline cache", err);
}

static void save(const gpu *device)
{
    uint64_t hash;
    size_t size = 0;
    if (device->vk.vkGetPipelineCacheData(device->handle, device->pipeline_cache, &size, NULL) !=
        VK_SUCCESS)
        return;
    uint8_t *content = malloc(sizeof hash + size);
    if (content && device->vk.vkGetPipelineCacheData(device->handle, device->pipeline_cache, &size,
                                                     content + sizeof hash) == VK_SUCCESS) {
        tfvk_error ignored;
        hash = hash_bytes(content + sizeof hash, size);
        memcpy(content, &hash, sizeof hash);
        if (hash != device->cached_hash && folder_create(cache_folder().text, &ignored) == TFVK_OK)
            file_write(cache_file(device).text, (bytes){content, sizeof hash + size}, &ignored);
    }
    free(content);
}

void pipeline_cache_close(gpu *device)
{
    if (!device->pipeline_cache)
        return;
    save(device);
    device->vk.vkDestroyPipelineCache(device->handle, device->pipeline_cache, NULL);
}
