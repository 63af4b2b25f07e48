#include "base/folder.h"
#include "commands.h"
#include "hardware.h"
#include "kernels/source.h"
#include "output.h"
#include "report/table.h"
#include "train/outline.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct survey {
    hardware *hardware;
    json_t *results;
    const char *dump; // A folder, or NULL.
    LIST(const gpu_pipeline *) seen;
    arena memory;
} survey;

static json_t *statistics_json(const gpu_statistics *statistics)
{
    json_t *object = json_object();
    LIST_EACH (s, *statistics)
        json_object_set_new(object, s->name,
                            s->value == (double)(json_int_t)s->value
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
static tfvk_status dump(survey *s, const launch *what, const gpu_pipeline *pipeline,
                        const char *stem, tfvk_error *err)
{
    if (!what->shader.spirv)
        TRY(dump_source(what, path_format("%s/%s.comp", s->dump, stem).text, err));
    gpu_representations forms;
    output_file file;
    TRY(gpu_pipeline_representations(s->hardware->device->gpu, pipeline, &s->memory, &forms, err));
    TRY(file_create(path_format("%s/%s.txt", s->dump, stem).text, &file, err));
    LIST_EACH (form, forms)
        fprintf(file.stream, "### %s\n%s\n", form->name, form->text);
    return file_commit(&file, err);
}

// "matmul_tiled-12", by its place among the results. A plugin may put anything in a name.
static label file_stem(const survey *s, const launch *what)
{
    label stem = text_format("%.64s-%zu", what->shader.name, json_array_size(s->results));
    for (char *c = stem.text; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            *c = '_';
    return stem;
}

static tfvk_status add_pipeline(survey *s, const launch *what, const gpu_pipeline *pipeline,
                                bool is_default, tfvk_error *err)
{
    LIST_EACH (seen, s->seen)
        if (*seen == pipeline)
            return TFVK_OK;
    if (!LIST_PUSH(&s->memory, s->seen, pipeline))
        return FAIL_MEMORY(err);

    gpu_statistics statistics;
    TRY(gpu_pipeline_statistics(s->hardware->device->gpu, pipeline, &s->memory, &statistics, err));
    const label stem = file_stem(s, what);
    if (s->dump)
        TRY(dump(s, what, pipeline, stem.text, err));
    bool texels = false;
    EACH_OPERAND (o, what)
        texels |= o->as_texels;
    json_array_append_new(
        s->results,
        json_pack("{s:o, s:s, s:s, s:s, s:b, s:o, s:s*}", "name", json_text(what->shader.name),
                  "variant", what->variant ? what->variant : "only", "loads",
                  texels ? "texel" : "storage", "fused",
                  what->epilogue ? epilogue_text(what->epilogue).text : "", "default", is_default,
                  "statistics", statistics_json(&statistics), "dump", s->dump ? stem.text : NULL));
    return TFVK_OK;
}

static tfvk_status add_plan(survey *s, plan *p, bool is_default, tfvk_error *err)
{
    const launch_list *launches = &p->schedule.launches;
    TRY(plan_compile(p, s->hardware->device->gpu, err));
    for (size_t i = 0; i < launches->count; i++)
        TRY(add_pipeline(s, &launches->items[i], p->pipelines[i], is_default, err));
    return TFVK_OK;
}

static tfvk_status add_training_step(survey *s, const subject *which, const target *t,
                                     bool is_default, tfvk_error *err)
{
    step_outline step;
    tfvk_status status =
        step_outline_create(which->blueprint, t, MODE_TRAIN, which->shape, &step, err);
    if (status == TFVK_OK)
        status = add_plan(s, &step.batch_plan.plan, is_default, err);
    if (status == TFVK_OK)
        status = add_plan(s, &step.update.plan, is_default, err);
    step_outline_destroy(&step);
    return status;
}

static tfvk_status add_other_variants(survey *s, const subject *which, tfvk_error *err)
{
    for (family kind = 0; kind < FAMILY_COUNT; kind++) {
        target forced = s->hardware->device->target;
        EACH_VARIANT (&forced, kind) {
            const tfvk_status status = add_training_step(s, which, &forced, false, err);
            if (status == TFVK_ERR_INPUT)
                complain("warning", "left out %s", err->message);
            else
                TRY(status);
        }
    }
    return TFVK_OK;
}

static tfvk_status print_table(json_t *results, tfvk_error *err)
{
    static const char *const keys[] = {"name", "variant", "loads", "fused"};
    table t = {0};
    for (size_t i = 0; i < 4; i++)
        table_column(&t, keys[i], LEFT);
    const char *name;
    json_t *value;
    json_t *titles = json_object_get(json_array_get(results, 0), "statistics");
    json_object_foreach (titles, name, value)
        table_column(&t, name, RIGHT);

    size_t index;
    json_t *result;
    json_array_foreach (results, index, result) {
        for (size_t i = 0; i < 4; i++)
            table_cell(&t, "%s", json_string_value(json_object_get(result, keys[i])));
        json_object_foreach (titles, name, value)
            table_cell(
                &t, "%.10g",
                json_number_value(json_object_get(json_object_get(result, "statistics"), name)));
    }
    TRY(table_print(&t, err));
    if (json_object_size(titles) == 0)
        puts("\nThis driver reports no statistics.");
    return TFVK_OK;
}

static tfvk_status survey_all(const arguments *args, hardware *h, const subjects *set,
                              json_t *results, tfvk_error *err)
{
    survey s = {h, results, argument_text(args, "dump")};
    tfvk_status status = s.dump ? folder_create(s.dump, err) : TFVK_OK;
    // Every default comes first, so that none is taken for another variant's.
    for (size_t i = 0; i < set->list.count && status == TFVK_OK; i++)
        status = add_training_step(&s, &set->list.items[i], &h->device->target, true, err);
    for (size_t i = 0;
         i < set->list.count && status == TFVK_OK && argument_text(args, "all-variants"); i++)
        status = add_other_variants(&s, &set->list.items[i], err);
    arena_free(&s.memory);
    TRY(status);
    return wants_json(args) ? TFVK_OK : print_table(results, err);
}

static tfvk_status list_kernels(const arguments *args, tfvk_error *err)
{
    return with_hardware(args, &(hardware_request){survey_all, .statistics = true}, err);
}

static const flag kernel_flags[] = {
    {"all-variants", NULL, "also those that the device can run and would not choose"},
    {"dump", "DIR", "write each kernel's GLSL, and the forms that the driver compiles it to"},
    {0},
};

const command kernels_command = {
    "kernels",
    "Compiles a training step's kernels without running them, and shows the driver's report",
    "tfvk kernels --preset gpt2 --block simplified",
    {{"Kernels", kernel_flags}, MODEL_FLAG_GROUPS, {"Device", device_flags}},
    list_kernels,
};
