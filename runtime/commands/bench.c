#include "base/numbers.h"
#include "bench/site.h"
#include "commands/commands.h"
#include "job/provenance.h"
#include "job/results.h"

enum { MAX_LABEL_BYTES = 64 };

static tfvk_status parse_modes(const request *req, bench_options *b, tfvk_error *err)
{
    LIST_EACH (a, req->given) {
        for (size_t i = 0; !strcmp(a->name, "mode") && i < list_length(a->value); i++) {
            uint32_t mode;
            TRY_IN(parse_choice(list_item(a->value, i).text, MODE_NAMES, &mode, err), err,
                   "--mode");
            if (b->mode_count == MAX_MODES)
                return FAIL_INPUT(err, "--mode lists more than %d modes", MAX_MODES);
            b->modes[b->mode_count++] = mode;
        }
    }
    if (b->mode_count == 0)
        *b = (bench_options){.modes = {MODE_TRAIN, MODE_INFER}, .mode_count = 2};
    b->seconds = 4;
    b->most_seconds = 16;
    return TFVK_OK;
}

static tfvk_status parse_options(const request *req, bench_options *b, tfvk_error *err)
{
    TRY((option_text(req, "suite") ? suite_take_options : parse_modes)(req, b, err));
    TRY(option_integer(req, "rounds", MIN_MEDIAN_SAMPLES, MAX_ROUNDS, &b->rounds, err));
    TRY(option_number(req, "seconds", 1e-3, 1e6, &b->seconds, err));
    TRY(refuse_together(req, "rounds", "seconds", err));
    if (option_text(req, "seconds"))
        b->most_seconds = b->seconds;
    if (option_text(req, "label") && strlen(option_text(req, "label")) > MAX_LABEL_BYTES)
        return FAIL_INPUT(err, "--label may have %d bytes", MAX_LABEL_BYTES);
    if (rank_of(req->ranks) > 0)
        return TFVK_OK;
    TRY(option_output(req, "out", err));
    return option_output(req, "trace", err);
}

static void cut_array(json_t *array, size_t size)
{
    while (json_array_size(array) > size)
        json_array_remove(array, size);
}

// If one model needs bf16, all are timed again in it, so that they can still be compared.
static tfvk_status bench_in_one_precision(bench_site *site, tfvk_error *err)
{
    device_job *job = site->job;
    const bench_options *b = job->context;
    const size_t results = json_array_size(job->results), events = json_array_size(b->events);
    TRY(bench_models(site, job->device, job->models, NULL, err));
    if (!site->overflowed || !may_widen(job->device))
        return TFVK_OK;
    cut_array(job->results, results);
    cut_array(b->events, events);
    site->modes_done = 0;
    TRY(device_widen(job->device, site->request->listener, err));
    return bench_models(site, job->device, job->models, NULL, err);
}

static tfvk_status bench_device(const request *req, device_job *job, tfvk_error *err)
{
    bench_site site;
    tfvk_status status = bench_site_open(req, job, 1, &site, err);
    if (status == TFVK_OK)
        status = bench_in_one_precision(&site, err);
    bench_site_close(&site);
    return status;
}

// A case that the device or the block cannot take is a finding. A wrong or failed one is a fault.
static tfvk_status judge(const json_t *results, tfvk_error *err)
{
    size_t i, timed = 0;
    const json_t *result;
    json_array_foreach (results, i, result) {
        const char *status = json_text_at(result, "status");
        timed += !strcmp(status, "ok");
        if (strcmp(status, "ok") != 0 && strcmp(status, "unsupported") != 0)
            return FAIL(err, TFVK_ERR_RESULT, "%s was not timed: %s", json_text_at(result, "spec"),
                        json_text_at(result, "cause"));
    }
    return timed ? TFVK_OK
                 : FAIL(err, TFVK_ERR_RESULT, "nothing was timed: %s",
                        json_text_at(json_array_get(results, 0), "cause"));
}

// Takes over the value.
static tfvk_status write_if_named(const request *req, const char *option_name, json_t *value,
                                  tfvk_error *err)
{
    const char *file = option_text(req, option_name);
    const tfvk_status status = file ? json_write_file(file, value, err) : TFVK_OK;
    json_decref(value);
    return status;
}

static tfvk_status bench_and_write(request *req, bench_options *b, tfvk_error *err)
{
    TRY(on_each_device(
        req,
        &(device_task){.work = option_text(req, "suite") ? suite_run : bench_device,
                       .context = b,
                       .wants_speed = true,
                       .defaults = {.preset = "wide", .all_blocks = true, .keep_refused = true}},
        err));
    if (rank_of(req->ranks) > 0)
        return TFVK_OK;
    req->results_stand = true; // A file that cannot be written must not lose them.
    TRY(write_if_named(req, "out", results_json(req, req->results), err));
    TRY(write_if_named(req, "trace",
                       json_pack("{s:s, s:O?}", "displayTimeUnit", "ms", "traceEvents", b->events),
                       err));
    return judge(req->results, err);
}

static tfvk_status bench(request *req, tfvk_error *err)
{
    bench_options b = {0};
    TRY(parse_options(req, &b, err));
    req->provenance = provenance_json(req);
    b.events = option_text(req, "trace") ? json_array() : NULL;
    const tfvk_status status = bench_and_write(req, &b, err);
    json_decref(b.events);
    return status;
}

static const option own_options[] = {
    {"suite", NULL, "run the fixed set that makes any two cards comparable"},
    {"label", "TEXT", "what a report calls this device"},
    {.name = "mode", .value = MODE_NAMES, .help = "may be a list (train,infer)", .repeats = true},
    {"seconds", "X",
     "of samples for each model and mode (4, and up to 16 while a speedup is inconclusive)"},
    {"rounds", "N", "samples of each, in place of --seconds; at least 6"},
    {"out", "FILE", "keep the results, for `tfvk report`"},
    {"trace", "FILE", "write one step of each as a Chrome trace, for Perfetto"},
    {0},
};

const command bench_command = {
    .name = "bench",
    .summary = "Compares the speed of blocks, on one device or with --device all on each",
    .example = "tfvk bench --block standard --block simplified --layers 2,4,8 --out results.json",
    .groups = {{"Benchmark", own_options}, MODEL_OPTION_GROUPS, {"Device", device_options}},
    .run = bench,
    .uses_mpi = true,
};
