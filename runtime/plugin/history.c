#include "plugin/history.h"

#include "graph/padded.h"

static tfvk_status add_buffer(history *h, uint64_t size, tfvk_error *err)
{
    if (!LIST_PUSH(&h->memory, h->buffers, (gpu_span){0}))
        return FAIL_MEMORY(err);
    gpu_span *fresh = &h->buffers.items[h->buffers.count - 1];
    TRY(gpu_buffer_create(h->device, size, GPU_ON_DEVICE, fresh, err));
    return gpu_fill(*fresh, 0, err); // Kernels read masked tokens too, and weigh them by zero.
}

tensor *history_tensor(history *h, graph *g, size_t index, tfvk_shape shape)
{
    if (graph_failed(g) ||
        (index == h->buffers.count && add_buffer(h, padded_bytes(shape), &g->error) != TFVK_OK))
        return NULL;
    if (h->buffers.items[index].size != padded_bytes(shape))
        return graph_fail(g, "what it keeps for decoding changes with the number of new tokens");
    return graph_external(g, shape, h->buffers.items[index]);
}

void history_free(history *h)
{
    LIST_EACH (buffer, h->buffers)
        gpu_buffer_destroy(buffer->buffer);
    arena_free(&h->memory);
    *h = (history){0};
}
