// The data that a run's options name.
#pragma once

#include "checkpoint/checkpoint.h"
#include "config/run_options.h"
#include "data/dataset.h"

// For the data of a saved model, as it stands.
dataset_spec spec_for_saved(const checkpoint *saved);

typedef struct data_request {
    const run_options *options;
    const checkpoint *saved; // Or NULL.
    const json_t *resumed;   // The recipe of a run that is resumed; or NULL.
    const request *req;
} data_request;

// Fills in the rest of `spec`, and opens it.
tfvk_status open_data(data_request wanted, dataset_spec spec, dataset *out, tfvk_error *err);
