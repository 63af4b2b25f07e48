#include "job/device_job.h"

#include "base/numbers.h"

#include <string.h>

const option device_options[] = {
    {"device", "INDEX|TEXT",
     "an index from `tfvk devices`, or part of a name; for sweep, compare and mpirun, a list (the "
     "best)"},
    {"precision", PRECISION_REQUESTS,
     "of the operands of products and attention; auto suits the matrix units (auto; f32 for eval, "
     "generate, fill and check)"},
    {"recompute", NULL, "in training, keep only each layer's input, and run the layer again"},
    {.name = "variant",
     .value = "OP=NAME",
     .help = "force a kernel variant, as `tfvk devices` lists them; may repeat",
     .repeats = true},
    {0},
};

static tfvk_status apply_options(const request *req, target *t, tfvk_error *err)
{
    t->recompute |= option_text(req, "recompute") != NULL;
    LIST_EACH (a, req->given)
        if (strcmp(a->name, "variant") == 0)
            TRY_IN(target_force(t, a->value, err), err, "--variant");
    return TFVK_OK;
}

static tfvk_status asked_precision(const request *req, const device_task *task, uint32_t *format,
                                   tfvk_error *err)
{
    *format = task->wants_speed ? PRECISION_AUTO : PRECISION_F32;
    TRY(option_choice(req, "precision", PRECISION_REQUESTS, format, err));
    if (*format != PRECISION_AUTO || !task->kept_precision || !*task->kept_precision)
        return TFVK_OK;
    return parse_choice(task->kept_precision, PRECISION_NAMES, format, err);
}

static tfvk_status open_for(const request *req, const device_task *task, const char *name,
                            tfvk_device *device, model_specs *models, tfvk_error *err)
{
    uint32_t format;
    TRY(asked_precision(req, task, &format, err));
    tfvk_error device_error;
    const gpu_options options = {.device = name, .statistics = task->statistics};
    const tfvk_status opened = device_open(&options, format, req->listener, device, &device_error);

    // A mistake in the options is told first, even on a machine with no driver.
    target *t = &device->target;
    const bool on_gpu = opened == TFVK_OK && t->device.type != GPU_SOFTWARE;
    model_defaults defaults = task->defaults;
    defaults.preset = on_gpu ? defaults.preset : task->software_preset;
    defaults.preset = defaults.preset ? defaults.preset : on_gpu ? "small" : "tiny";
    TRY(model_specs_resolve(req, defaults, models, err));
    if (opened != TFVK_OK)
        *err = device_error;
    return opened;
}

static tfvk_status open_others(const char *list, device_job *job, tfvk_error *err)
{
    for (size_t i = 0; i < list_length(list); i++) {
        tfvk_device *device = i ? ARENA_NEW(&job->memory, tfvk_device, 1) : job->device;
        if (!device || !LIST_PUSH(&job->memory, job->devices, device))
            return FAIL_MEMORY(err);
        if (i == 0)
            continue;
        const label name = list_item(list, i);
        TRY(device_open(&(gpu_options){.device = name.text}, job->device->target.precision, NULL,
                        device, err));
        device->is_automatic = job->device->is_automatic;
    }
    return TFVK_OK;
}

// Devices and ranks that share a job take a format that all their matrix units have.
static tfvk_status agree_on_precision(const device_job *job, const mpi_world *ranks,
                                      tfvk_error *err)
{
    double lacking[PRECISION_COUNT] = {0};
    LIST_EACH (device, job->devices)
        for (precision format = 0; format < PRECISION_COUNT; format++)
            lacking[format] += !has_matrices_for(&(*device)->target.device, format);
    TRY(ranks_sum(ranks, lacking, COUNT_OF(lacking), err));
    const precision common =
        automatic_precision(lacking[PRECISION_BF16] == 0, lacking[PRECISION_F16] == 0);
    LIST_EACH (device, job->devices)
        if ((*device)->is_automatic && (*device)->target.precision != common)
            TRY(device_set_precision(*device, common, err));
    return TFVK_OK;
}

static tfvk_status set_up(const request *req, const device_job *job, const mpi_world *together,
                          tfvk_error *err)
{
    TRY(agree_on_precision(job, together, err));
    LIST_EACH (device, job->devices)
        TRY(apply_options(req, &(*device)->target, err));
    return TFVK_OK;
}

// `together` has the ranks that do this at the same time.
static tfvk_status on_device(const request *req, const device_task *task, const char *name,
                             const mpi_world *together, json_t *results, tfvk_error *err)
{
    tfvk_device device = {0};
    model_specs models = {0};
    device_job job = {
        .device = &device, .models = &models, .results = results, .context = task->context};
    const bool is_list = task->shares_devices && name && !req->ranks;
    const label first = list_item(is_list ? name : "", 0);
    tfvk_status status = open_for(req, task, is_list ? first.text : name, &device, &models, err);
    device.target.recompute = task->recompute;
    if (status == TFVK_OK)
        status = open_others(is_list ? name : "", &job, err);
    if (status == TFVK_OK)
        status = set_up(req, &job, together, err);
    if (status == TFVK_OK)
        status = task->work(req, &job, err);
    for (size_t i = 1; i < job.devices.count; i++)
        device_close(job.devices.items[i]);
    device_close(&device);
    arena_free(&job.memory);
    model_specs_close(&models);
    return status;
}

// Their indices, with commas between.
static label best_devices(void)
{
    arena memory = {0};
    gpu_list devices = {0};
    gpu_enumerate(&memory, &devices, &(tfvk_error){0});
    gpu_type best = GPU_SOFTWARE;
    LIST_EACH (info, devices)
        best = !info->unusable && !info->duplicate && info->type < best ? info->type : best;
    label list = {""};
    LIST_EACH (info, devices)
        if (!info->unusable && !info->duplicate && info->type == best)
            list = text_format("%s%s%u", list.text, *list.text ? "," : "", info->index);
    arena_free(&memory);
    return *list.text ? list : (label){"0"};
}

// The ranks of a host take the items of --device in turn, or else its cards of the best kind.
static label device_of_rank(const request *req)
{
    const char *given = option_text(req, "device");
    const label best = given ? (label){""} : best_devices();
    const char *list = given ? given : best.text;
    return list_item(list, req->ranks->local_rank % list_length(list));
}

tfvk_status on_one_device(const request *req, const device_task *task, tfvk_error *err)
{
    const char *name = option_text(req, "device");
    const bool takes_all = task->shares_devices && name && !strcmp(name, "all");
    const label own = req->ranks ? device_of_rank(req) : takes_all ? best_devices() : (label){""};
    return on_device(req, task, *own.text ? own.text : name, req->ranks, req->results, err);
}

// By another rank of this host.
static bool is_done(const request *req, const gpu_info *info, const json_t *results)
{
    json_t *own = device_json(info);
    bool done = false;
    size_t i;
    const json_t *result;
    json_array_foreach (results, i, result)
        done |= req->ranks && json_number_at(result, "host") == req->ranks->host &&
                json_equal(json_object_get(result, "device"), own);
    json_decref(own);
    return done;
}

static tfvk_status on_own_devices(const request *req, const device_task *task,
                                  const json_t *earlier, json_t *results, tfvk_error *err)
{
    const char *name = option_text(req, "device");
    if (name ? strcmp(name, "all") != 0 : !req->ranks)
        return on_device(req, task, req->ranks ? device_of_rank(req).text : name, NULL, results,
                         err);

    arena memory = {0};
    gpu_list devices = {0};
    tfvk_status status = gpu_enumerate(&memory, &devices, err);
    LIST_EACH (info, devices) {
        if (is_done(req, info, earlier))
            continue;
        status = on_device(req, task, text_format("%u", info->index).text, NULL, results, err);
        if (status == TFVK_ERR_CANCELLED)
            break;
        if (status != TFVK_OK && devices.count > 1)
            tell_warning(req->listener, "left out %s: %s", info->name, err->message);
    }
    arena_free(&memory);
    return json_array_size(results) && status != TFVK_ERR_CANCELLED ? TFVK_OK : status;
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
tfvk_status on_each_device(const request *req, const device_task *task, tfvk_error *err)
{
    json_t *results = req->results;
    if (!req->ranks)
        return on_own_devices(req, task, NULL, results, err);
    tfvk_status status = TFVK_OK;
    for (uint32_t turn = 0; turn < req->ranks->size && status == TFVK_OK; turn++) {
        json_t *own = json_pack("{s:[]}", "results");
        if (turn == req->ranks->local_rank)
            status = on_own_devices(req, task, results, json_object_get(own, "results"), err);
        if (status == TFVK_OK)
            status = gather(req->ranks, own, results, err);
        json_decref(own);
    }
    return status;
}
