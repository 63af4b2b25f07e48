// Choosing a model's kernels by the clock, before work that is long enough to repay it.
#pragma once

#include "bench/tuner.h"
#include "distributed/ranks.h"
#include "model/device.h"

typedef struct planned_work {
    const blueprint *blueprint;
    batch_shape shape;
    run_mode mode;
    double steps;
    const mpi_world *ranks; // That make this call together. Of those with one kind of card, the
                            // first searches for all.
    listener *listener;
} planned_work;

// The choices are kept in the cache. `searched` may be NULL.
tfvk_status tune_quickly(tfvk_device *device, const planned_work *work, bool *searched,
                         tfvk_error *err);
