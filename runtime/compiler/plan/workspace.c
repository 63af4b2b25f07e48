#include "compiler/plan/workspace.h"

bool workspace_holds(const workspace *w, const schedule *s)
{
    for (size_t i = 0; i < s->slab_sizes.count; i++)
        if (i >= w->slabs.count || w->slabs.items[i].size < s->slab_sizes.items[i])
            return false;
    return true;
}

tfvk_status workspace_grow(workspace *w, gpu *device, const schedule *s, tfvk_error *err)
{
    for (size_t i = 0; i < s->slab_sizes.count; i++) {
        if (i == w->slabs.count && !LIST_PUSH(&w->memory, w->slabs, (gpu_span){0}))
            return FAIL_MEMORY(err);
        gpu_span *slab = &w->slabs.items[i];
        if (slab->size >= s->slab_sizes.items[i])
            continue;
        w->bytes -= slab->size;
        gpu_buffer_destroy(slab->buffer);
        *slab = (gpu_span){0};
        TRY(gpu_buffer_create(device, s->slab_sizes.items[i], GPU_ON_DEVICE, slab, err));
        w->bytes += slab->size;
    }
    return TFVK_OK;
}

void workspace_free(workspace *w)
{
    LIST_EACH (slab, w->slabs)
        gpu_buffer_destroy(slab->buffer);
    arena_free(&w->memory);
    *w = (workspace){0};
}
