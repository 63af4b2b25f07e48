#include "bench/tuner.h"
#include "commands/commands.h"
#include "compiler/codegen/tuning.h"
#include "job/device_job.h"
#include "job/results.h"

static json_t *problem_json(const tuned_problem *p)
{
    json_t *result = json_pack("{s:s}", "problem", p->usual.problem.text);
    json_object_update_new(result, method_json(p->best));
    json_object_update_new(result, json_pack("{s:o, s:s, s:i, s:o}", "seconds",
                                             json_number(p->best_seconds), "default_variant",
                                             p->usual.method.variant->name, "default_splits",
                                             p->usual.method.tiles.splits, "default_seconds",
                                             json_number(p->usual_seconds)));
    return result;
}

static json_t *report_json(const model_spec *s, const target *t, const tuned_problems *problems)
{
    json_t *choices = json_array();
    LIST_EACH (p, *problems)
        json_array_append_new(choices, problem_json(p));
    json_t *rejected = json_array();
    LIST_EACH (wrong, t->record->wrong)
        json_array_append_new(rejected, json_pack("{s:s, s:o}", "variant", method_text(*wrong).text,
                                                  "cause", json_text(first_use_fault(t, *wrong))));
    json_t *result = workload_json(s, t);
    json_object_set_new(result, "choices", choices);
    json_object_set_new(result, "rejected", rejected);
    json_object_set_new(result, "file", json_text(tuning_file(&t->device).text));
    return result;
}

static tfvk_status tune_all(const request *req, device_job *job, tfvk_error *err)
{
    target *t = &job->device->target;
    LIST_EACH (s, job->models->list) {
        tuned_problems problems;
        TRY(tune(&(tuner_job){.blueprint = s->blueprint,
                              .device = job->device->gpu,
                              .target = t,
                              .shape = s->shape,
                              .thorough = true,
                              .memory = &job->device->memory,
                              .listener = req->listener},
                 &problems, err));
        TRY(tuning_save(t, err));
        add_result(req, job->results, report_json(s, t, &problems));
    }
    return TFVK_OK;
}

static tfvk_status run_tuner(request *req, tfvk_error *err)
{
    return on_one_device(req, &(device_task){.work = tune_all, .wants_speed = true}, err);
}

const command tune_command = {
    .name = "tune",
    .summary = "Finds the fastest correct kernel variants for a model here, and remembers them",
    .example = "tfvk tune --preset gpt2",
    .groups = {MODEL_OPTION_GROUPS, {"Device", device_options}},
    .run = run_tuner,
};
