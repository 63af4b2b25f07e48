// What each layer is doing, for seeing why a run goes as it does. docs/training.md lists the keys.
#pragma once

#include "model/plan_cache.h"
#include "train/dataset.h"
#include "train/optimizer.h"

typedef struct statistics_job {
    plan_cache *plans;
    const dataset *data;
    uint32_t length;
    const optimizer *optimizer; // NULL if it has taken no step whose gradients are still there.
    const optimizer_options *options;
    uint64_t step; // The steps that are done.
} statistics_job;

// An array with an object for each layer. The caller releases it.
tfvk_status layer_statistics(const statistics_job *job, json_t **out, tfvk_error *err);
