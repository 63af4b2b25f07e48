#include "api/api.h"

#include <stdlib.h>

static tfvk_status open_device(const tfvk_device_desc *desc, tfvk_device **out, tfvk_error *err)
{
    REQUIRE(out, "the place for the device", err);
    *out = NULL;
    tfvk_device_desc own;
    uint32_t format = PRECISION_F32;
    TRY(READ_SIZED(tfvk_device_desc, precision, &own, desc, err));
    TRY(check_flags("tfvk_device_desc", own.flags, TFVK_DEVICE_RECOMPUTE, err));
    if (own.precision)
        TRY_IN(parse_choice(own.precision, PRECISION_REQUESTS, &format, err), err, "precision");
    tfvk_device *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_MEMORY(err);
    device->own_listener.callback = own.listener;
    const tfvk_status status =
        device_open(&(gpu_options){.device = own.name}, format, &device->own_listener, device, err);
    device->target.recompute = own.flags & TFVK_DEVICE_RECOMPUTE;
    if (status == TFVK_OK)
        *out = device;
    else
        tfvk_device_close(device);
    return status;
}

tfvk_status tfvk_device_open(const tfvk_device_desc *desc, tfvk_device **out, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, open_device(desc, out, api_enter(&call, err)));
}

const char *tfvk_device_name(const tfvk_device *device)
{
    return device ? device->target.device.name : "";
}

void tfvk_device_close(tfvk_device *device)
{
    if (device)
        device_close(device);
    free(device);
}
