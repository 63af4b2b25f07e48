#include "base/folder.h"
#include "commands/commands.h"
#include "compiler/codegen/source.h"
#include "job/device_job.h"
#include "train/outline.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct listing {
    device_job *job;
    listener *listener;
    const char *dump; // A folder, or NULL.
    LIST(const gpu_pipeline *) seen;
    arena memory;
} listing;

static json_t *statistics_json(const gpu_statistics *statistics)
{
    json_t *object = json_object();
    LIST_EACH (s, *statistics)
        json_object_set_new(object, s->name,
                            s->hash ? json_string(text_format("%016" PRIx64, s->hash).text)
                            : s->value == trunc(s->value) && fabs(s->value) < 0x1p53
                                ? json_integer((json_int_t)s->value)
                                : json_number(s->value));
    return object;
}

static tfvk_status dump_source(const launch *what, const char *file, tfvk_error *err)
{
    char *source = kernel_source(what);
    const tfvk_status status = source ? file_write(file, bytes_of(source), err) : FAIL_MEMORY(err);
    free(source);
    return status;
}

// A plugin's kernel has no GLSL here.
static tfvk_status dump(listing *s, const launch *what, const gpu_pipeline *pipeline,
                        const char *stem, tfvk_error *err)
{
    if (!what->shader.spirv)
        TRY(dump_source(what, path_format("%s/%s.comp", s->dump, stem).text, err));
    gpu_representations forms;
    output_file file;
    TRY(gpu_pipeline_representations(s->job->device->gpu, pipeline, &s->memory, &forms, err));
    TRY(file_create(path_format("%s/%s.txt", s->dump, stem).text, &file, err));
    LIST_EACH (form, forms)
        fprintf(file.stream, "### %s\n%s\n", form->name, form->text);
    return file_commit(&file, err);
}

// "matmul_tiled-12", by its place among the results. A plugin may put anything in a name.
static label file_stem(const listing *s, const launch *what)
{
    label stem = text_format("%.64s-%zu", what->shader.name, json_array_size(s->job->results));
    for (char *c = stem.text; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            *c = '_';
    return stem;
}

static tfvk_status add_pipeline(listing *s, const launch *what, const gpu_pipeline *pipeline,
                                bool is_default, tfvk_error *err)
{
    LIST_EACH (seen, s->seen)
        if (*seen == pipeline)
            return TFVK_OK;
    if (!LIST_PUSH(&s->memory, s->seen, pipeline))
        return FAIL_MEMORY(err);

    gpu_statistics statistics;
    TRY(gpu_pipeline_statistics(s->job->device->gpu, pipeline, &s->memory, &statistics, err));
    const label stem = file_stem(s, what);
    if (s->dump)
        TRY(dump(s, what, pipeline, stem.text, err));
    bool texels = false;
    EACH_OPERAND (o, what)
        texels |= o->as_texels;
    json_array_append_new(
        s->job->results,
        json_pack("{s:o, s:s, s:s, s:s, s:s, s:b, s:o, s:s*}", "name", json_text(what->shader.name),
                  "variant", variant_name_of(what), "tiling", tiling_text(what->method.tiles).text,
                  "loads", texels ? "texel" : "storage", "fused",
                  what->epilogue ? epilogue_text(what->epilogue).text : "", "default", is_default,
                  "statistics", statistics_json(&statistics), "dump", s->dump ? stem.text : NULL));
    return TFVK_OK;
}

static tfvk_status add_plan(listing *s, plan *p, bool is_default, tfvk_error *err)
{
    const launch_list *launches = &p->schedule.launches;
    TRY(plan_compile(p, s->job->device->gpu, err));
    for (size_t i = 0; i < launches->count; i++)
        TRY(add_pipeline(s, &launches->items[i], p->pipelines[i], is_default, err));
    return TFVK_OK;
}

static tfvk_status add_training_step(listing *s, const model_spec *which, const target *t,
                                     bool is_default, tfvk_error *err)
{
    const model_specs *all = s->job->models;
    TRY(tell_progress(s->listener, (double)(which - all->list.items) / (double)all->list.count,
                      "compiling kernels", err));
    step_outline step;
    tfvk_status status = step_outline_create(which->blueprint, t, MODE_TRAIN, (muon_options){0},
                                             which->shape, &step, err);
    if (status == TFVK_OK)
        status = add_plan(s, &step.batch_plan.plan, is_default, err);
    if (status == TFVK_OK)
        status = add_plan(s, &step.update.plan, is_default, err);
    step_outline_destroy(&step);
    return status;
}

static tfvk_status add_other_variants(listing *s, const model_spec *which, tfvk_error *err)
{
    for (choice_kind kind = 0; kind < CHOICE_COUNT; kind++) {
        target forced = s->job->device->target;
        EACH_VARIANT (&forced, kind) {
            const tfvk_status status = add_training_step(s, which, &forced, false, err);
            if (status == TFVK_ERR_INPUT)
                tell_warning(s->listener, "left out %s", err->message);
            else
                TRY(status);
        }
    }
    return TFVK_OK;
}

static tfvk_status list_all(const request *req, device_job *job, tfvk_error *err)
{
    listing s = {.job = job, .listener = req->listener, .dump = option_text(req, "dump")};
    tfvk_status status = s.dump ? folder_create(s.dump, err) : TFVK_OK;
    // Every default comes first, so that none is taken for another variant's.
    for (size_t i = 0; i < job->models->list.count && status == TFVK_OK; i++)
        status =
            add_training_step(&s, &job->models->list.items[i], &job->device->target, true, err);
    for (size_t i = 0;
         i < job->models->list.count && status == TFVK_OK && option_text(req, "all-variants"); i++)
        status = add_other_variants(&s, &job->models->list.items[i], err);
    arena_free(&s.memory);
    return status;
}

static tfvk_status list_kernels(request *req, tfvk_error *err)
{
    return on_one_device(
        req, &(device_task){.work = list_all, .wants_speed = true, .statistics = true}, err);
}

static const option kernel_options[] = {
    {"all-variants", NULL, "also those that the device can run and would not choose"},
    {"dump", "DIR", "write each kernel's GLSL, and the forms that the driver compiles it to"},
    {0},
};

const command kernels_command = {
    .name = "kernels",
    .summary =
        "Compiles a training step's kernels without running them, and shows the driver's report",
    .example = "tfvk kernels --preset gpt2 --block simplified",
    .groups = {{"Kernels", kernel_options}, MODEL_OPTION_GROUPS, {"Device", device_options}},
    .run = list_kernels,
};
