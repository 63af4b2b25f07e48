// The fixed set of benchmarks that makes any two cards comparable.
#include "bench/site.h"

// Rises with any change to what is below, or to the workloads' version.
enum { SUITE_VERSION = 1 };
enum { HEAD_SIZE_COUNT = 2 };

typedef struct suite_size {
    const char *preset;
    const char *heads[HEAD_SIZE_COUNT]; // Of 64 channels, and of 128.
} suite_size;

// A software device would need hours for a card's.
static const suite_size for_cards = {"wide", {"12", "6"}}, for_software = {"tiny", {"2", "1"}};

tfvk_status suite_take_options(const request *req, bench_options *b, tfvk_error *err)
{
    LIST_EACH (a, req->given)
        if (!is_choice(a->name, "suite|device|label|out|trace|seconds|rounds"))
            return FAIL_INPUT(err, "--%s cannot be used with --suite, whose models are fixed",
                              a->name);
    *b = (bench_options){
        .modes = {MODE_TRAIN, MODE_DECODE}, .mode_count = 2, .seconds = 1, .most_seconds = 2};
    return TFVK_OK;
}

// tfvk can store 16 bits on any device, but the suite asks what the hardware has.
static const char *lacks_precision(const gpu_info *device, precision format)
{
    if (format == PRECISION_F16 && !device->float16)
        return "the device has no f16";
    if (format != PRECISION_BF16 || device->matrix.bfloat16)
        return NULL;
    return device->unused_bfloat16 || device->unused_matrices
               ? "this build cannot use the device's matrix units for bf16"
               : "the device has no matrix units for bf16";
}

static tfvk_status time_blocks(bench_site *site, tfvk_device *device, size_t head_size,
                               tfvk_error *err)
{
    const gpu_info *info = &device->target.device;
    const suite_size *size = info->type == GPU_SOFTWARE ? &for_software : &for_cards;
    argument fixed[] = {{"preset", size->preset},
                        {"heads", size->heads[head_size]},
                        {"block", "standard"},
                        {"block", "simplified"},
                        {"block", "deep-narrow"}};
    const request suite = {.given = {.items = fixed, .count = COUNT_OF(fixed)},
                           .listener = site->request->listener};
    model_specs models;
    tfvk_status status =
        model_specs_resolve(&suite, (model_defaults){.keep_refused = true}, &models, err);
    if (status == TFVK_OK)
        status = bench_models(site, device, &models,
                              lacks_precision(info, device->target.precision), err);
    model_specs_close(&models);
    return status;
}

static tfvk_status time_precision(bench_site *site, precision format, tfvk_error *err)
{
    const label index = text_format("%u", site->job->device->target.device.index);
    tfvk_device device = {0};
    tfvk_status status = device_open(&(gpu_options){.device = index.text}, format,
                                     site->request->listener, &device, err);
    for (size_t i = 0; i < HEAD_SIZE_COUNT && status == TFVK_OK; i++)
        status = time_blocks(site, &device, i, err);
    device_close(&device);
    return status;
}

tfvk_status suite_run(const request *req, device_job *job, tfvk_error *err)
{
    bench_site site;
    tfvk_status status =
        bench_site_open(req, job, (size_t)PRECISION_COUNT * HEAD_SIZE_COUNT, &site, err);
    for (int format = 0; format < PRECISION_COUNT && status == TFVK_OK; format++)
        status = time_precision(&site, (precision)format, err);
    bench_site_close(&site);
    JSON_EACH (result, job->results)
        json_object_set_new(result, "suite", json_integer(SUITE_VERSION));
    return status;
}
