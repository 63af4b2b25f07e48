#include "hardware.h"

#include "output.h"
#include "profile/tuning.h"

#include <string.h>

const flag device_flags[] = {
    {"device", "INDEX|TEXT", "an index from `tfvk devices`, or part of a name (the best one)"},
    {"precision", PRECISION_NAMES, "of the operands of products and attention (f32)"},
    {"variant", "OP=NAME", "force a kernel variant, as `tfvk devices` lists them; may repeat"},
    {0},
};

static tfvk_status make_target(const arguments *args, const gpu_info *info, target *out,
                               tfvk_error *err)
{
    uint32_t chosen = PRECISION_F32;
    TRY(argument_choice(args, "precision", PRECISION_NAMES, &chosen, err));
    *out = (target){*info, chosen};
    LIST_EACH (a, args->given)
        if (strcmp(a->name, "variant") == 0)
            TRY_IN(target_force(out, a->value, err), err, "--variant");
    return TFVK_OK;
}

static tfvk_status open_for(const arguments *args, const hardware_request *request,
                            const char *device, hardware *out, subjects *models, tfvk_error *err)
{
    const gpu_options options = {device, request->statistics};
    tfvk_error device_error;
    const tfvk_status opened = gpu_open(&options, &out->device, &device_error);

    // A mistake on the command line is told first, even on a machine with no driver.
    const bool on_gpu = opened == TFVK_OK && gpu_describe(out->device)->type != GPU_SOFTWARE;
    subject_defaults defaults = request->defaults;
    defaults.preset = !on_gpu ? "tiny" : defaults.preset ? defaults.preset : "small";
    TRY(subjects_resolve(args, defaults, models, err));
    if (opened != TFVK_OK) {
        *err = device_error;
        return opened;
    }
    TRY(make_target(args, gpu_describe(out->device), &out->target, err));
    tuning_load(&out->target, &out->memory);
    if (on_gpu && out->target.precision == PRECISION_F16 && out->target.device.unused_matrices)
        complain("warning",
                 "%s has matrix units, which this tfvk cannot use: build it with a newer glslang "
                 "and Vulkan headers",
                 out->target.device.name);
    return TFVK_OK;
}

static tfvk_status on_device(const arguments *args, const hardware_request *request,
                             const char *device, json_t *results, tfvk_error *err)
{
    hardware h = {.context = request->context};
    subjects set;
    tfvk_status status = open_for(args, request, device, &h, &set, err);
    if (status == TFVK_OK)
        status = request->work(args, &h, &set, results, err);
    gpu_close(h.device);
    arena_free(&h.memory);
    subjects_close(&set);
    return status;
}

tfvk_status with_hardware(const arguments *args, const hardware_request *request, tfvk_error *err)
{
    json_t *results = json_array();
    return finish_results(
        args, on_device(args, request, argument_text(args, "device"), results, err), results, err);
}

tfvk_status on_each_device(const arguments *args, const hardware_request *request, json_t *results,
                           tfvk_error *err)
{
    const char *device = argument_text(args, "device");
    if (!device || strcmp(device, "all") != 0)
        return on_device(args, request, device, results, err);

    arena memory = {0};
    gpu_list devices = {0};
    tfvk_status status = gpu_enumerate(&memory, &devices, err);
    LIST_EACH (info, devices) {
        status = on_device(args, request, text_format("%u", info->index).text, results, err);
        if (status != TFVK_OK && devices.count > 1)
            complain("warning", "left out %s: %s", info->name, err->message);
    }
    arena_free(&memory);
    return json_array_size(results) ? TFVK_OK : status;
}

static json_t *variants_json(const gpu_info *info)
{
    const target t = {*info, PRECISION_F16};
    json_t *families = json_object();
    for (family kind = 0; kind < FAMILY_COUNT && !info->unusable; kind++) {
        json_t *names = json_array();
        for (const variant *v = variants_of(kind); v->name; v++)
            if (variant_runs(v, &t))
                json_array_append_new(names, json_string(v->name));
        json_object_set_new(families, choice_name(FAMILY_NAMES, kind).text, names);
    }
    return families;
}

json_t *device_json(const gpu_info *info)
{
    return json_pack("{s:i, s:o, s:s, s:s, s:o, s:s, s:b, s:o, s:o, s:i, s:i, s:o}", "index",
                     info->index, "name", json_text(info->name), "vendor", info->vendor, "type",
                     gpu_type_name(info->type), "driver", json_text(info->driver), "vulkan",
                     info->api, "usable", !info->unusable, "memory_bytes",
                     json_count(info->memory_bytes), "max_binding_bytes",
                     json_count(info->max_binding), "shared_memory_bytes", info->shared_bytes,
                     "subgroup_size", info->subgroup_size, "variants", variants_json(info));
}

json_t *workload_json(const subject *s, const target *t, uint32_t batch)
{
    json_t *result = subject_json(s);
    json_object_set_new(result, "device", device_json(&t->device));
    json_object_set_new(result, "precision",
                        json_string(choice_name(PRECISION_NAMES, t->precision).text));
    json_object_set_new(result, "batch", json_count(batch));
    return result;
}
