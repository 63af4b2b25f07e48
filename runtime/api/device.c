#include "api/handles.h"
#include "lower/tuning.h"

#include <stdlib.h>

const char *tfvk_version(void)
{
    return TFVK_VERSION;
}

static tfvk_status start(tfvk_device *device, const gpu_options *options, precision chosen,
                         tfvk_error *err)
{
    TRY(gpu_open(options, &device->gpu, err));
    device->target = (target){.device = *gpu_describe(device->gpu), .precision = chosen};
    tuning_load(&device->target, &device->memory);
    device->checks.file = gpu_cache_file(&device->target.device, "checks", "json");
    return first_use_open(&device->target, &device->checks, err);
}

tfvk_status device_open(const gpu_options *options, const char *precision_name,
                        void (*warn)(const char *message), tfvk_device **out, tfvk_error *err)
{
    *out = NULL;
    uint32_t chosen = PRECISION_F32;
    if (precision_name)
        TRY_IN(parse_choice(precision_name, PRECISION_NAMES, &chosen, err), err, "precision");
    tfvk_device *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_MEMORY(err);
    device->checks.warn = warn;
    const tfvk_status status = start(device, options, chosen, err);
    if (status == TFVK_OK)
        *out = device;
    else
        tfvk_device_close(device);
    return status;
}

tfvk_status tfvk_device_open(const tfvk_device_desc *desc, tfvk_device **out, tfvk_error *err)
{
    tfvk_device_desc own;
    read_sized(&own, sizeof own, desc);
    return device_open(&(gpu_options){own.name}, own.precision, NULL, out, err);
}

const char *tfvk_device_name(const tfvk_device *device)
{
    return device->target.device.name;
}

void tfvk_device_close(tfvk_device *device)
{
    if (!device)
        return;
    first_use_close(&device->checks);
    gpu_close(device->gpu);
    arena_free(&device->memory);
    free(device);
}
