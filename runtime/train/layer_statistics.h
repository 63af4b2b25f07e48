// What each layer is doing, for seeing why a run goes as it does. docs/training.md lists the keys.
#pragma once

#include "data/dataset.h"
#include "model/plan_cache.h"

// Some rows of each parameter that trains in the layers. Zero has none.
typedef struct weight_samples {
    float **values; // By parameter.
    arena memory;
} weight_samples;

tfvk_status sample_weights(const model *m, weight_samples *out, tfvk_error *err);

typedef struct statistics_job {
    plan_cache *plans;
    const dataset *data;
    uint32_t length;
    const weight_samples *before; // The last step. With none, the step is not measured.
} statistics_job;

// An array with an object for each layer. The caller releases it.
tfvk_status layer_statistics(const statistics_job *job, json_t **out, tfvk_error *err);
