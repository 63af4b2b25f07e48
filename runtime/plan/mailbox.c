#include "plan/mailbox.h"

#include <string.h>

tfvk_status mailbox_create(gpu *device, gpu_span remote, mail_direction direction, mailbox *out,
                           tfvk_error *err)
{
    *out = (mailbox){0};
    for (size_t i = 0; i < 2; i++) {
        TRY(gpu_buffer_create(device, remote.size, GPU_ON_HOST, &out->slots[i], err));
        memset(gpu_mapped(out->slots[i]), 0, remote.size);
        const bool up = direction == TO_DEVICE;
        const gpu_command copy = {
            GPU_COPY, .spans = {up ? out->slots[i] : remote, up ? remote : out->slots[i]}};
        TRY(gpu_program_create(device, &copy, 1, false, &out->copies[i], err));
    }
    return TFVK_OK;
}

void mailbox_destroy(mailbox *box)
{
    for (size_t i = 0; i < 2; i++) {
        gpu_program_destroy(box->copies[i]);
        gpu_buffer_destroy(box->slots[i].buffer);
    }
    *box = (mailbox){0};
}

tfvk_status mailbox_next(mailbox *box, void **slot, tfvk_error *err)
{
    *slot = gpu_mapped(box->slots[box->posted % 2]);
    return gpu_wait(box->copies[box->posted % 2], err);
}

tfvk_status mailbox_post(mailbox *box, tfvk_error *err)
{
    return gpu_submit_awaited(box->copies[box->posted++ % 2], err);
}

tfvk_status mailbox_collect(mailbox *box, const void **slot, tfvk_error *err)
{
    *slot = gpu_mapped(box->slots[box->collected % 2]);
    return gpu_wait(box->copies[box->collected++ % 2], err);
}
