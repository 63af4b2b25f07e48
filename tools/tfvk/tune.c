#include "commands.h"
#include "hardware.h"
#include "lower/tuning.h"
#include "output.h"
#include "profile/tuner.h"
#include "report/table.h"

#include <math.h>

static label choice_text(const choice *c)
{
    return c->splits > 1 ? text_format("%s, split %u ways", c->variant->name, c->splits)
                         : text_format("%s", c->variant->name);
}

static tfvk_status print_report(const subject *s, const tuner_report *report, tfvk_error *err)
{
    table t = {0};
    table_column(&t, s->title, LEFT);
    table_column(&t, "default", LEFT);
    table_column(&t, "ms", RIGHT);
    table_column(&t, "chosen", LEFT);
    table_column(&t, "ms", RIGHT);
    LIST_EACH (p, report->problems) {
        table_cell(&t, "%s", p->best.problem.text);
        table_cell(&t, "%s", isfinite(p->usual_seconds) ? choice_text(&p->usual).text : "rejected");
        table_cell(&t, "%s",
                   isfinite(p->usual_seconds) ? text_format("%.3f", 1e3 * p->usual_seconds).text
                                              : "");
        table_cell(&t, "%s", choice_text(&p->best).text);
        table_cell(&t, "%.3f", 1e3 * p->best_seconds);
    }
    TRY(table_print(&t, err));
    putchar('\n');
    return TFVK_OK;
}

static json_t *report_json(const subject *s, const target *t, const tuner_report *report)
{
    json_t *choices = json_array();
    LIST_EACH (p, report->problems)
        json_array_append_new(choices, json_pack("{s:s, s:s, s:i, s:o, s:o}", "problem",
                                                 p->best.problem.text, "variant",
                                                 p->best.variant->name, "splits", p->best.splits,
                                                 "seconds", json_number(p->best_seconds),
                                                 "default_seconds", json_number(p->usual_seconds)));
    json_t *rejected = json_array();
    LIST_EACH (r, report->rejections)
        json_array_append_new(rejected, json_pack("{s:s, s:o}", "variant", r->candidate.text,
                                                  "cause", json_text(r->cause)));
    json_t *result = workload_json(s, t);
    json_object_set_new(result, "choices", choices);
    json_object_set_new(result, "rejected", rejected);
    return result;
}

static tfvk_status tune_all(const arguments *args, hardware *h, const subjects *set,
                            json_t *results, tfvk_error *err)
{
    target *t = &h->device->target;
    LIST_EACH (s, set->list) {
        tuner_report report;
        TRY(tune(&(tuner_job){s->blueprint, h->device->gpu, t, s->shape, &h->device->memory,
                              progress_estimate},
                 &report, err));
        TRY(tuning_save(t, err));
        progress_clear();
        LIST_EACH (r, report.rejections)
            complain("warning", "left out %s: %s", r->candidate.text, r->cause);
        json_array_append_new(results, report_json(s, t, &report));
        if (!wants_json(args))
            TRY(print_report(s, &report, err));
    }
    if (!wants_json(args))
        printf("Kept for %s in %s\n", t->device.name, tuning_file(&t->device).text);
    return TFVK_OK;
}

static tfvk_status run_tuner(const arguments *args, tfvk_error *err)
{
    return with_hardware(args, &(hardware_request){tune_all}, err);
}

const command tune_command = {
    "tune",
    "Finds the fastest correct kernel variants for a model here, and remembers them",
    "tfvk tune --preset gpt2 --precision f16",
    {MODEL_FLAG_GROUPS, {"Device", device_flags}},
    run_tuner,
};
