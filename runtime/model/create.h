// The one way in which a model is made.
#pragma once

#include "checkpoint/checkpoint.h"
#include "model/batch_plan.h"

typedef struct model_desc {
    const blueprint *blueprint;
    const checkpoint *saved;    // Has the weights. With none, they are drawn from the seed.
    const tokenizer *tokenizer; // With none, the model takes the checkpoint's.
    const json_t *class_names;  // The same.
    model_use use;
    uint64_t seed;
    double least_std; // As model_initialize takes it.
    // Optional: the largest plan that it will run. If that does not fit, the model is refused
    // before time and memory go into making it.
    const plan_options *largest;
    const batch_shape *decoded; // Optional: the same, for the shape of its decoder.
} model_desc;

// The model keeps nothing of `desc`. Destroy it whether or not this succeeds.
tfvk_status model_create(const model_desc *desc, gpu *device, const target *t, model *out,
                         tfvk_error *err);
