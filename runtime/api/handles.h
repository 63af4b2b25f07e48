// What tfvk.h keeps opaque. The command also reaches inside, for what the header does not offer.
#pragma once

#include "model/checkpoint.h"
#include "plan/first_use.h"
#include "train/trainer.h"

struct tfvk_device {
    gpu *gpu;
    target target; // With the tuner's choices.
    first_use checks;
    arena memory;
};

struct tfvk_model {
    model model;
    trainer trainer; // A frozen model has only its passes.

    // Empty in a model that was adopted.
    catalog catalog;
    blueprint blueprint;
    checkpoint saved;
};

// tfvk_device_open, with all that the GPU layer takes. `warn` may be NULL.
tfvk_status device_open(const gpu_options *options, const char *precision_name,
                        void (*warn)(const char *message), tfvk_device **out, tfvk_error *err);

// tfvk_model_create for a blueprint that the caller keeps. With no checkpoint it starts afresh.
// Destroy it whether or not this succeeds.
tfvk_status model_adopt(tfvk_device *device, const blueprint *b, const checkpoint *saved,
                        model_use use, uint64_t seed, tfvk_model **out, tfvk_error *err);
