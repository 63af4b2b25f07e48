// Carries a small buffer between the host and the device, in step with the queue. It has two
// slots, so the host works on one while the device uses the other.
#pragma once

#include "gpu/gpu.h"

typedef enum staging_direction { TO_DEVICE, FROM_DEVICE } staging_direction;

// Zero is an empty one.
typedef struct staging {
    gpu_span slots[2];
    gpu_program *copies[2];
    uint64_t posted, collected;
} staging;

// Destroy it whether or not this succeeds.
tfvk_status staging_create(gpu *device, gpu_span remote, staging_direction direction, staging *out,
                           tfvk_error *err);
void staging_destroy(staging *s);

// To the device: the slot to fill next, once the device is done with it.
tfvk_status staging_next(staging *s, void **slot, tfvk_error *err);

// Queues a copy, either way, behind the work submitted so far.
tfvk_status staging_post(staging *s, tfvk_error *err);

// From the device: waits for the oldest copy not yet collected. At most two may be waiting.
tfvk_status staging_collect(staging *s, const void **slot, tfvk_error *err);
