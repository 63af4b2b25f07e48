#include "hardware.h"

#include "output.h"

#include <string.h>

const flag device_flags[] = {
    {"device", "INDEX|TEXT",
     "an index from `tfvk devices`, or part of a name; under mpirun, a list (the best)"},
    {"precision", PRECISION_NAMES, "of the operands of products and attention (f32)"},
    {"recompute", NULL, "in training, keep only each layer's input, and run the layer again"},
    {"variant", "OP=NAME", "force a kernel variant, as `tfvk devices` lists them; may repeat"},
    {0},
};

static void warn(const char *message)
{
    complain("warning", "%s", message);
}

static tfvk_status open_for(const arguments *args, const hardware_request *request,
                            const char *name, hardware *out, subjects *models, tfvk_error *err)
{
    const char *precision_name = argument_text(args, "precision");
    *models = (subjects){0};
    TRY(argument_choice(args, "precision", PRECISION_NAMES, &(uint32_t){0}, err));
    tfvk_error device_error;
    const tfvk_status opened =
        device_open(&(gpu_options){.device = name, .statistics = request->statistics},
                    precision_name, warn, &out->device, &device_error);

    // A mistake on the command line is told first, even on a machine with no driver.
    const bool on_gpu = opened == TFVK_OK && out->device->target.device.type != GPU_SOFTWARE;
    subject_defaults defaults = request->defaults;
    defaults.preset = on_gpu ? defaults.preset : request->software_preset;
    defaults.preset = defaults.preset ? defaults.preset : on_gpu ? "small" : "tiny";
    TRY(subjects_resolve(args, defaults, models, err));
    if (opened != TFVK_OK) {
        *err = device_error;
        return opened;
    }

    target *t = &out->device->target;
    t->recompute = argument_text(args, "recompute") != NULL;
    LIST_EACH (a, args->given)
        if (strcmp(a->name, "variant") == 0)
            TRY_IN(target_force(t, a->value, err), err, "--variant");
    if (t->precision != PRECISION_F32 &&
        (t->device.unused_matrices ||
         (t->precision == PRECISION_BF16 && t->device.unused_bfloat16)))
        complain("warning",
                 "%s has matrix units, which this tfvk cannot use: build it with glslang 15.3 "
                 "or newer, and Vulkan headers to match",
                 t->device.name);
    return TFVK_OK;
}

static tfvk_status on_device(const arguments *args, const hardware_request *request,
                             const char *name, json_t *results, tfvk_error *err)
{
    hardware h = {.context = request->context};
    subjects set;
    tfvk_status status = open_for(args, request, name, &h, &set, err);
    if (status == TFVK_OK)
        status = request->work(args, &h, &set, results, err);
    tfvk_device_close(h.device);
    arena_free(&h.memory);
    subjects_close(&set);
    return status;
}

// The ranks of a host take the items of --device in turn, or else its cards of the best kind.
static label device_of_rank(const arguments *args)
{
    const char *list = argument_text(args, "device");
    const uint32_t place = args->ranks->local_rank;
    if (list)
        return list_item(list, place % list_length(list));
    arena memory = {0};
    gpu_list devices = {0};
    tfvk_error ignored;
    gpu_enumerate(&memory, &devices, &ignored);
    gpu_type best = GPU_SOFTWARE;
    LIST_EACH (info, devices)
        best = !info->unusable && !info->duplicate && info->type < best ? info->type : best;
    size_t count = 0;
    LIST_EACH (info, devices)
        if (!info->unusable && !info->duplicate && info->type == best)
            devices.items[count++] = *info;
    const label index = text_format("%u", count ? devices.items[place % count].index : 0);
    arena_free(&memory);
    return index;
}

tfvk_status with_hardware(const arguments *args, const hardware_request *request, tfvk_error *err)
{
    const label own = args->ranks ? device_of_rank(args) : (label){""};
    json_t *results = json_array();
    return finish_results(args,
                          on_device(args, request,
                                    args->ranks ? own.text : argument_text(args, "device"), results,
                                    err),
                          results, err);
}

// By another rank of this host.
static bool is_done(const arguments *args, const gpu_info *info, const json_t *results)
{
    json_t *own = device_json(info);
    bool done = false;
    size_t i;
    const json_t *result;
    json_array_foreach (results, i, result)
        done |= args->ranks && json_number_at(result, "host") == args->ranks->host &&
                json_equal(json_object_get(result, "device"), own);
    json_decref(own);
    return done;
}

static tfvk_status on_own_devices(const arguments *args, const hardware_request *request,
                                  const json_t *earlier, json_t *results, tfvk_error *err)
{
    const char *name = argument_text(args, "device");
    if (name ? strcmp(name, "all") != 0 : !args->ranks)
        return on_device(args, request, args->ranks ? device_of_rank(args).text : name, results,
                         err);

    arena memory = {0};
    gpu_list devices = {0};
    tfvk_status status = gpu_enumerate(&memory, &devices, err);
    LIST_EACH (info, devices) {
        if (is_done(args, info, earlier))
            continue;
        status = on_device(args, request, text_format("%u", info->index).text, results, err);
        if (status != TFVK_OK && devices.count > 1)
            complain("warning", "left out %s: %s", info->name, err->message);
    }
    arena_free(&memory);
    return json_array_size(results) ? TFVK_OK : status;
}

static tfvk_status gather(const mpi_world *ranks, json_t *own, json_t *results, tfvk_error *err)
{
    size_t i;
    json_t *result;
    json_array_foreach (json_object_get(own, "results"), i, result)
        json_object_set_new(result, "host", json_count(ranks->host));
    for (uint32_t rank = 0; rank < ranks->size; rank++) {
        json_t *heard;
        TRY(ranks_share_json(ranks, own, rank, &heard, err));
        json_array_extend(results, json_object_get(heard, "results"));
        json_decref(heard);
    }
    return TFVK_OK;
}

// Hosts work side by side. The ranks of one take turns, so that none disturbs another's timing.
tfvk_status on_each_device(const arguments *args, const hardware_request *request, json_t *results,
                           tfvk_error *err)
{
    if (!args->ranks)
        return on_own_devices(args, request, NULL, results, err);
    tfvk_status status = TFVK_OK;
    for (uint32_t turn = 0; turn < args->ranks->size && status == TFVK_OK; turn++) {
        json_t *own = json_pack("{s:[]}", "results");
        if (turn == args->ranks->local_rank)
            status = on_own_devices(args, request, results, json_object_get(own, "results"), err);
        if (status == TFVK_OK)
            status = gather(args->ranks, own, results, err);
        json_decref(own);
    }
    return status;
}
