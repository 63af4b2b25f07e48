// Work on the device, or the devices, that a request names.
#pragma once

#include "job/describe.h"
#include "model/device.h"

extern const option device_options[];

typedef struct device_job {
    tfvk_device *device;
    LIST(tfvk_device *) devices; // That one, and any others that the task shares its work with.
    const model_specs *models;
    json_t *results; // For the work to append to.
    void *context;   // The task's.
    arena memory;
} device_job;

typedef struct device_task {
    tfvk_status (*work)(const request *req, device_job *job, tfvk_error *err);
    void *context;
    model_defaults defaults;     // The preset is for a GPU, and `small` if not given.
    const char *software_preset; // `tiny` if not given.
    // With --precision auto, which is then the default, it takes the format of the matrix units.
    bool wants_speed;
    const char *kept_precision; // Optional: what `auto` stands for, since earlier work used it.
    bool recompute;             // Even without the flag.
    bool statistics;
    bool shares_devices; // Without mpirun, --device may be a list or "all".
} device_task;

// Opens the device, resolves the models with the preset that suits it, and does the work.
tfvk_status on_one_device(const request *req, const device_task *task, tfvk_error *err);

// The same, and with the device "all" on every one that can be used. Under mpirun that is the
// default, and the results are those of all hosts.
tfvk_status on_each_device(const request *req, const device_task *task, tfvk_error *err);
