// The device that a command line names, and how to use it.
#pragma once

#include "api/handles.h"
#include "arguments.h"
#include "describe.h"

extern const flag device_flags[];

typedef struct hardware {
    tfvk_device *device;
    void *context; // The request's.
    arena memory;
} hardware;

typedef tfvk_status (*device_work)(const arguments *args, hardware *h, const subjects *set,
                                   json_t *results, tfvk_error *err);

typedef struct hardware_request {
    device_work work;
    void *context;
    subject_defaults defaults;   // The preset is for a GPU, and `small` if not given.
    const char *software_preset; // `tiny` if not given.
    bool statistics;
} hardware_request;

// A whole command: opens the device, resolves the models with the preset that suits it, lets
// the work add results, and prints them if JSON was asked for.
tfvk_status with_hardware(const arguments *args, const hardware_request *request, tfvk_error *err);

// The same without the printing, and with `--device all` on every device that can be used. Under
// mpirun that is the default, and the results are those of all hosts.
tfvk_status on_each_device(const arguments *args, const hardware_request *request, json_t *results,
                           tfvk_error *err);
