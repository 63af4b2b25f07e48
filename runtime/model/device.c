#include "model/device.h"

#include "compiler/codegen/tuning.h"

bool has_matrices_for(const gpu_info *info, precision format)
{
    return info->type != GPU_SOFTWARE &&
           !lacks_matrices(&(target){.device = *info, .precision = format});
}

precision automatic_precision(bool has_bf16, bool has_f16)
{
    return has_bf16 ? PRECISION_BF16 : has_f16 ? PRECISION_F16 : PRECISION_F32;
}

tfvk_status device_set_precision(tfvk_device *device, precision format, tfvk_error *err)
{
    listener *warnings = device->checks.listener;
    first_use_close(&device->checks);
    device->target.precision = format;
    device->checks = (first_use){.file = gpu_cache_file(&device->target.device, "checks", "json"),
                                 .listener = warnings};
    return first_use_open(&device->target, &device->checks, err);
}

tfvk_status device_widen(tfvk_device *device, listener *notes, tfvk_error *err)
{
    tell_note(notes, "the model overflows f16 from its first step, so it goes on in bf16");
    return device_set_precision(device, PRECISION_BF16, err);
}

tfvk_status device_open(const gpu_options *options, precision format, listener *warnings,
                        tfvk_device *out, tfvk_error *err)
{
    TRY(gpu_open(options, &out->gpu, err));
    const gpu_info *info = gpu_describe(out->gpu);
    out->target = (target){.device = *info};
    tuning_load(&out->target, &out->memory);
    out->is_automatic = format == PRECISION_AUTO;
    const bool wants_matrices =
        out->is_automatic ? info->type != GPU_SOFTWARE : format != PRECISION_F32;
    if (wants_matrices &&
        (info->unused_matrices || (format == PRECISION_BF16 && info->unused_bfloat16)))
        tell_warning(warnings,
                     "%s has matrix units, which this tfvk cannot use: build it with glslang 15.3 "
                     "or newer, and Vulkan headers to match",
                     info->name);
    if (out->is_automatic)
        format = automatic_precision(has_matrices_for(info, PRECISION_BF16),
                                     has_matrices_for(info, PRECISION_F16));
    out->checks.listener = warnings;
    return device_set_precision(out, format, err);
}

void device_close(tfvk_device *device)
{
    first_use_close(&device->checks);
    gpu_close(device->gpu);
    arena_free(&device->memory);
}
