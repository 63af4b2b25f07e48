#include "commands/commands.h"
#include "commands/device_job.h"
#include "commands/results.h"
#include "lower/tuning.h"
#include "profile/tuner.h"

static json_t *problem_json(const tuned_problem *p)
{
    return json_pack("{s:s, s:s, s:i, s:o, s:s?, s:i, s:o}", "problem", p->best.problem.text,
                     "variant", p->best.variant->name, "splits", p->best.splits, "seconds",
                     json_number(p->best_seconds), "default_variant",
                     p->usual.variant ? p->usual.variant->name : NULL, "default_splits",
                     p->usual.splits, "default_seconds", json_number(p->usual_seconds));
}

static json_t *report_json(const model_spec *s, const target *t, const tuner_report *report)
{
    json_t *choices = json_array();
    LIST_EACH (p, report->problems)
        json_array_append_new(choices, problem_json(p));
    json_t *rejected = json_array();
    LIST_EACH (r, report->rejections)
        json_array_append_new(rejected, json_pack("{s:s, s:o}", "variant", r->candidate.text,
                                                  "cause", json_text(r->cause)));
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
        tuner_report report;
        TRY(tune(&(tuner_job){.blueprint = s->blueprint,
                              .device = job->device->gpu,
                              .target = t,
                              .shape = s->shape,
                              .memory = &job->device->memory,
                              .listener = req->listener},
                 &report, err));
        TRY(tuning_save(t, err));
        LIST_EACH (r, report.rejections)
            tell_warning(req->listener, "left out %s: %s", r->candidate.text, r->cause);
        add_result(req, job->results, report_json(s, t, &report));
    }
    return TFVK_OK;
}

static tfvk_status run_tuner(request *req, tfvk_error *err)
{
    return on_one_device(req, &(device_task){.work = tune_all}, err);
}

const command tune_command = {
    .name = "tune",
    .summary = "Finds the fastest correct kernel variants for a model here, and remembers them",
    .example = "tfvk tune --preset gpt2 --precision f16",
    .groups = {MODEL_OPTION_GROUPS, {"Device", device_options}},
    .run = run_tuner,
};
