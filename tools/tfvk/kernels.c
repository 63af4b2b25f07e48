#include "commands.h"
#include "hardware.h"
#include "output.h"
#include "report/table.h"
#include "train/trainer.h"

#include <string.h>

typedef struct survey {
    hardware *hardware;
    json_t *results;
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

static tfvk_status add_pipeline(survey *s, const launch *what, bool is_default, tfvk_error *err)
{
    gpu *device = s->hardware->device->gpu;
    const gpu_pipeline_desc desc = pipeline_of(what);
    const gpu_pipeline *pipeline;
    TRY(gpu_pipeline_get(device, &desc, &pipeline, err));
    LIST_EACH (seen, s->seen)
        if (*seen == pipeline)
            return TFVK_OK;
    if (!LIST_PUSH(&s->memory, s->seen, pipeline))
        return FAIL_MEMORY(err);

    gpu_statistics statistics;
    TRY(gpu_pipeline_statistics(device, pipeline, &s->memory, &statistics, err));
    json_array_append_new(s->results,
                          json_pack("{s:o, s:s, s:s, s:s, s:b, s:o}", "name", json_text(desc.name),
                                    "variant", what->variant ? what->variant : "only", "loads",
                                    what->texels ? "texel" : "storage", "fused",
                                    formula_text(&what->node->end).text, "default", is_default,
                                    "statistics", statistics_json(&statistics)));
    return TFVK_OK;
}

static tfvk_status add_training_step(survey *s, const subject *which, const target *t,
                                     bool is_default, tfvk_error *err)
{
    model outline;
    pass step = {0};
    optimizer update = {0};
    target roomy = *t;
    roomy.device.memory_bytes = UINT64_MAX; // Nothing runs, so it need not fit.
    tfvk_status status = model_outline(which->blueprint, &roomy, &outline, err);
    if (status == TFVK_OK)
        status = pass_outline(&outline, (pass_options){which->shape, true}, &step, err);
    if (status == TFVK_OK)
        status = optimizer_outline(&outline, &update, err);
    plan_prepare_pipelines(&step.plan, s->hardware->device->gpu);
    const schedule *schedules[] = {&step.plan.schedule, &update.plan.schedule};
    for (size_t i = 0; i < 2; i++)
        LIST_EACH (entry, schedules[i]->order)
            status = status == TFVK_OK ? add_pipeline(s, entry->launch, is_default, err) : status;
    optimizer_destroy(&update);
    pass_destroy(&step);
    model_destroy(&outline);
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
    survey s = {h, results};
    tfvk_status status = TFVK_OK;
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
    {0},
};

const command kernels_command = {
    "kernels",
    "Compiles a training step's kernels without running them, and shows the driver's report",
    "tfvk kernels --preset gpt2 --block simplified",
    {{"Kernels", kernel_flags}, MODEL_FLAG_GROUPS, {"Device", device_flags}},
    list_kernels,
};
