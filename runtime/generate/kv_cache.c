#include "generate/kv_cache.h"

static tfvk_status add_buffer(kv_cache *h, uint64_t size, tfvk_error *err)
{
    if (!LIST_PUSH(&h->memory, h->buffers, (gpu_span){0}))
        return FAIL_MEMORY(err);
    gpu_span *fresh = &h->buffers.items[h->buffers.count - 1];
    if (!h->device) {
        *fresh = gpu_subspan(gpu_placeholder(arena_alloc(&h->memory, 1, 1)), 0, size);
        return fresh->buffer ? TFVK_OK : FAIL_MEMORY(err);
    }
    TRY(gpu_buffer_create(h->device, size, GPU_ON_DEVICE, fresh, err));
    return gpu_fill(*fresh, 0, err); // Kernels read masked tokens too, and weigh them by zero.
}

tensor *kv_cache_tensor(kv_cache *h, graph *g, size_t index, tfvk_shape shape, precision format)
{
    tensor *t = graph_tensor(g, shape);
    if (!t)
        return NULL;
    tensor_set_format(t, format);
    if (index == h->buffers.count && add_buffer(h, tensor_bytes(t), &g->error) != TFVK_OK)
        return NULL;
    t->storage = h->buffers.items[index];
    return t->storage.size == tensor_bytes(t)
               ? t
               : graph_fail(g, "what it keeps for decoding changes with the number of new tokens");
}

void kv_cache_free(kv_cache *h)
{
    LIST_EACH (buffer, h->buffers)
        gpu_buffer_destroy(h->device ? buffer->buffer : NULL);
    arena_free(&h->memory);
    *h = (kv_cache){0};
}
