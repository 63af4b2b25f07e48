#include "check/check.h"
#include "commands.h"
#include "hardware.h"
#include "output.h"
#include "report/cells.h"

static json_t *report_json(const subject *s, const target *t, const check_report *report)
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
    json_object_set_new(result, "checks", checks);
    json_object_set_new(result, "activations", layers);
    return result;
}

static tfvk_status print_report(const subject *s, const target *t, const check_report *report,
                                tfvk_error *err)
{
    print_plain(stdout, s->title);
    printf(", on %s (%s)\n\n", t->device.name, gpu_type_name(t->device.type));
    LIST_EACH (c, report->checks) {
        printf("%-6s  %-10s  %s\n", c->passed ? "ok" : "FAILED", c->name, c->claim);
        if (c->fault) {
            printf("%20s", "");
            print_plain(stdout, c->fault);
            putchar('\n');
        }
    }
    table sizes = {0};
    table_column(&sizes, "layer", RIGHT);
    table_column(&sizes, "output's RMS", RIGHT);
    table_column(&sizes, "largest", RIGHT);
    LIST_EACH (layer, report->layers) {
        table_cell(&sizes, "%td", layer - report->layers.items);
        table_cell(&sizes, "%.3g", layer->rms);
        table_cell(&sizes, "%.3g", layer->largest);
    }
    putchar('\n');
    return table_print(&sizes, err);
}

static tfvk_status check_all(const arguments *args, hardware *h, const subjects *set,
                             json_t *results, tfvk_error *err)
{
    tfvk_error *first_failure = h->context;
    check_job job = {
        .device = h->device->gpu, &h->device->target, .memory = &h->memory, progress_estimate};
    TRY(argument_integer(args, "seed", 0, INT64_MAX, &job.seed, err));
    LIST_EACH (s, set->list) {
        job.blueprint = s->blueprint;
        job.batch = s->shape.rows;
        check_report report;
        TRY(check_block(&job, &report, err));
        progress_clear();
        json_array_append_new(results, report_json(s, job.target, &report));
        LIST_EACH (c, report.checks)
            if (!c->passed && first_failure->status == TFVK_OK)
                error_set(first_failure, TFVK_ERR_RESULT, "%s fails the check '%s': %s", s->title,
                          c->name, c->fault);
        if (wants_json(args))
            continue;
        if (s != set->list.items)
            putchar('\n');
        TRY(print_report(s, job.target, &report, err));
    }
    return TFVK_OK;
}

static tfvk_status check(const arguments *args, tfvk_error *err)
{
    tfvk_error first_failure = {0};
    TRY(with_hardware(
        args, &(hardware_request){check_all, &first_failure, {"check"}, .software_preset = "check"},
        err));
    *err = first_failure;
    return first_failure.status;
}

static const flag check_flags[] = {
    {"seed", "N", "for the weights and the tokens (0)"},
    {0},
};

const command check_command = {
    "check",
    "Tests a block: gradients, causality, padding, decoding, repeatability and more",
    "tfvk check --block mine/build/mine.so",
    {{"Check", check_flags}, MODEL_FLAG_GROUPS, {"Device", device_flags}},
    check,
};
