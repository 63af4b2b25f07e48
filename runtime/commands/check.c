#include "check/check.h"
#include "base/native.h"
#include "base/numbers.h"
#include "commands/commands.h"
#include "job/device_job.h"
#include "job/results.h"

// It passes the largest tile, and is a multiple of none.
enum { USUAL_LENGTH = 150, TOKENS_PAST_WINDOW = 100 };

static uint32_t length_to_check(const request *req, const model_spec *s)
{
    const blueprint *b = s->blueprint;
    const uint32_t enough = MAX(USUAL_LENGTH, b->traits.reach + TOKENS_PAST_WINDOW);
    if (option_text(req, "context") || (!s->saved && strstr(s->title, "context=")))
        return s->shape.length;
    return s->saved || option_text(req, "preset") ? MIN(enough, s->shape.length) : enough;
}

static json_t *report_json(const model_spec *s, const target *t, const check_report *report)
{
    json_t *checks = json_array(), *layers = json_array();
    LIST_EACH (c, report->checks)
        json_array_append_new(checks, json_pack("{s:s, s:b, s:s, s:o}", "name", c->name, "passed",
                                                c->passed, "claim", c->claim, "fault",
                                                c->fault ? json_text(c->fault) : json_null()));
    LIST_EACH (layer, report->layers)
        json_array_append_new(layers, json_pack("{s:o, s:o}", "rms", json_number(layer->rms),
                                                "largest", json_number(layer->largest)));
    json_t *result = workload_json(s, t);
    json_object_set_new(result, "length", json_count(report->length));
    json_object_set_new(result, "checks", checks);
    json_object_set_new(result, "activations", layers);
    return result;
}

static tfvk_status check_all(const request *req, device_job *job, tfvk_error *err)
{
    tfvk_error *first_failure = job->context;
    check_job checking = {.device = job->device->gpu,
                          .target = &job->device->target,
                          .memory = &job->memory,
                          .listener = req->listener};
    TRY(option_integer(req, "seed", 0, INT64_MAX, &checking.seed, err));
    LIST_EACH (s, job->models->list) {
        checking.blueprint = s->blueprint;
        checking.saved = s->saved;
        checking.batch = s->shape.rows;
        checking.length = length_to_check(req, s);
        checking.run_length = s->shape.length;
        check_report report;
        TRY(check_block(&checking, &report, err));
        add_result(req, job->results, report_json(s, checking.target, &report));
        LIST_EACH (c, report.checks)
            if (!c->passed && first_failure->status == TFVK_OK)
                error_set(first_failure, TFVK_ERR_RESULT, "%s fails the check '%s': %s", s->title,
                          c->name, c->fault);
    }
    return TFVK_OK;
}

static tfvk_status check(request *req, tfvk_error *err)
{
    tfvk_error first_failure = {0};
    TRY(on_one_device(req,
                      &(device_task){.work = check_all,
                                     .kept_precision = "f32",
                                     .context = &first_failure,
                                     .defaults = {.preset = "check", .length = USUAL_LENGTH},
                                     .software_preset = "check"},
                      err));
    req->results_stand = true;
    *err = first_failure;
    return first_failure.status;
}

static const option check_options[] = {
    {"seed", "N", "for the weights and the tokens (0)"},
    {0},
};

const command check_command = {
    .name = "check",
    .summary = "Tests a block: gradients, causality, padding, decoding, repeatability and more",
    .example = "tfvk check --block mine/build/mine" LIBRARY_SUFFIX,
    .groups = {{"Check", check_options}, MODEL_OPTION_GROUPS, {"Device", device_options}},
    .run = check,
};
