#include "compiler/plan/staging.h"

#include <string.h>

tfvk_status staging_create(gpu *device, gpu_span remote, staging_direction direction, staging *out,
                           tfvk_error *err)
{
    *out = (staging){0};
    for (size_t i = 0; i < 2; i++) {
        TRY(gpu_buffer_create(device, remote.size, GPU_ON_HOST, &out->slots[i], err));
        memset(gpu_mapped(out->slots[i]), 0, remote.size);
        const bool up = direction == TO_DEVICE;
        const gpu_command copy = {
            .kind = GPU_COPY, .spans = {up ? out->slots[i] : remote, up ? remote : out->slots[i]}};
        TRY(gpu_program_create(device, &copy, 1, false, &out->copies[i], err));
    }
    return TFVK_OK;
}

void staging_destroy(staging *s)
{
    for (size_t i = 0; i < 2; i++) {
        gpu_program_destroy(s->copies[i]);
        gpu_buffer_destroy(s->slots[i].buffer);
    }
    *s = (staging){0};
}

tfvk_status staging_next(staging *s, void **slot, tfvk_error *err)
{
    *slot = gpu_mapped(s->slots[s->posted % 2]);
    return gpu_wait(s->copies[s->posted % 2], err);
}

tfvk_status staging_post(staging *s, tfvk_error *err)
{
    return gpu_submit_awaited(s->copies[s->posted++ % 2], err);
}

tfvk_status staging_collect(staging *s, const void **slot, tfvk_error *err)
{
    *slot = gpu_mapped(s->slots[s->collected % 2]);
    return gpu_wait(s->copies[s->collected++ % 2], err);
}
