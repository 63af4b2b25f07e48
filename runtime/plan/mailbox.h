// Carries a small buffer between the host and the device, in step with the queue. It has two
// slots, so the host works on one while the device uses the other.
#pragma once

#include "gpu/gpu.h"

typedef enum mail_direction { TO_DEVICE, FROM_DEVICE } mail_direction;

// Zero is an empty mailbox.
typedef struct mailbox {
    gpu_span slots[2];
    gpu_program *copies[2];
    uint64_t posted, collected;
} mailbox;

// Destroy it whether or not this succeeds.
tfvk_status mailbox_create(gpu *device, gpu_span remote, mail_direction direction, mailbox *out,
                           tfvk_error *err);
void mailbox_destroy(mailbox *box);

// To the device: the slot to fill next, once the device is done with it.
tfvk_status mailbox_next(mailbox *box, void **slot, tfvk_error *err);

// Queues a copy, either way, behind the work submitted so far.
tfvk_status mailbox_post(mailbox *box, tfvk_error *err);

// From the device: waits for the oldest copy not yet collected. At most two may be waiting.
tfvk_status mailbox_collect(mailbox *box, const void **slot, tfvk_error *err);
