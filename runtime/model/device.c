#include "model/device.h"

#include "lower/tuning.h"

tfvk_status device_open(const gpu_options *options, precision format, listener *warnings,
                        tfvk_device *out, tfvk_error *err)
{
    TRY(gpu_open(options, &out->gpu, err));
    const gpu_info *info = gpu_describe(out->gpu);
    out->target = (target){.device = *info, .precision = format};
    tuning_load(&out->target, &out->memory);
    if (format != PRECISION_F32 &&
        (info->unused_matrices || (format == PRECISION_BF16 && info->unused_bfloat16)))
        tell_warning(warnings,
                     "%s has matrix units, which this tfvk cannot use: build it with glslang 15.3 "
                     "or newer, and Vulkan headers to match",
                     info->name);
    out->checks = (first_use){.file = gpu_cache_file(info, "checks", "json"), .listener = warnings};
    return first_use_open(&out->target, &out->checks, err);
}

void device_close(tfvk_device *device)
{
    first_use_close(&device->checks);
    gpu_close(device->gpu);
    arena_free(&device->memory);
}
