#include "api/handles.h"
#include "ops/tuning.h"

#include <stdlib.h>

const char *tfvk_version(void)
{
    return TFVK_VERSION;
}

tfvk_status device_open(const gpu_options *options, const char *precision_name, tfvk_device **out,
                        tfvk_error *err)
{
    *out = NULL;
    uint32_t chosen = PRECISION_F32;
    if (precision_name)
        TRY_IN(parse_choice(precision_name, PRECISION_NAMES, &chosen, err), err, "precision");
    tfvk_device *device = calloc(1, sizeof *device);
    const tfvk_status status = device ? gpu_open(options, &device->gpu, err) : FAIL_MEMORY(err);
    if (status != TFVK_OK) {
        tfvk_device_close(device);
        return status;
    }
    device->target = (target){*gpu_describe(device->gpu), chosen};
    tuning_load(&device->target, &device->memory);
    *out = device;
    return TFVK_OK;
}

tfvk_status tfvk_device_open(const tfvk_device_desc *desc, tfvk_device **out, tfvk_error *err)
{
    tfvk_device_desc own;
    read_sized(&own, sizeof own, desc);
    return device_open(&(gpu_options){own.name}, own.precision, out, err);
}

const char *tfvk_device_name(const tfvk_device *device)
{
    return device->target.device.name;
}

void tfvk_device_close(tfvk_device *device)
{
    if (!device)
        return;
    gpu_close(device->gpu);
    arena_free(&device->memory);
    free(device);
}
