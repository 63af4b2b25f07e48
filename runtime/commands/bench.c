#include "base/numbers.h"
#include "commands/bench_result.h"
#include "commands/commands.h"
#include "commands/results.h"

enum { MAX_MODES = 8 };

typedef struct bench_options {
    run_mode modes[MAX_MODES];
    size_t mode_count, modes_done;
    uint64_t rounds;
    double seconds;
    json_t *events; // Of the trace.
    listener *listener;
} bench_options;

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
    return TFVK_OK;
}

static tfvk_status parse_options(const request *req, bench_options *b, tfvk_error *err)
{
    TRY(parse_modes(req, b, err));
    b->seconds = 4;
    b->listener = req->listener;
    TRY(option_integer(req, "rounds", MIN_MEDIAN_SAMPLES, MAX_ROUNDS, &b->rounds, err));
    TRY(option_number(req, "seconds", 1e-3, 1e6, &b->seconds, err));
    TRY(refuse_together(req, "rounds", "seconds", err));
    if (rank_of(req->ranks) > 0)
        return TFVK_OK;
    TRY(option_output(req, "out", err));
    return option_output(req, "trace", err);
}

static tfvk_status tell_of_mode(void *context, double share_done, const char *doing,
                                tfvk_error *err)
{
    const bench_options *b = context;
    const label mode = choice_name(MODE_NAMES, b->modes[b->modes_done]);
    return tell_progress(b->listener, ((double)b->modes_done + share_done) / (double)b->mode_count,
                         text_format("%s: %s", mode.text, doing).text, err);
}

static tfvk_status bench_device(const request *req, device_job *job, tfvk_error *err)
{
    bench_options *b = job->context;
    benchmark timing = {
        .device = job->device->gpu,
        .target = &job->device->target,
        .count = job->models->list.count,
        .rounds = b->rounds,
        .seconds_each = b->seconds,
        .memory = &job->memory,
        .progress = tell_of_mode,
        .context = b,
    };
    finished_benchmark finished = {.benchmark = &timing, .specs = job->models};
    TRY(tell_progress(req->listener, 0, "measuring the device's ceilings", err));
    TRY(ceilings_measure(job->device->gpu, &finished.ceilings, err));
    for (b->modes_done = 0; b->modes_done < b->mode_count; b->modes_done++) {
        if (!(timing.cases = ARENA_NEW(&job->memory, bench_case, timing.count)))
            return FAIL_MEMORY(err);
        for (size_t i = 0; i < timing.count; i++) {
            const model_spec *s = &job->models->list.items[i];
            timing.cases[i] = (bench_case){
                .blueprint = s->blueprint,
                .saved = s->saved,
                .shape = s->shape,
                .mode = b->modes[b->modes_done],
                .status = s->refusal ? CASE_UNSUPPORTED : CASE_OK,
                .cause = s->refusal,
            };
        }
        TRY(benchmark_run(&timing, err));
        TRY(bench_add_results(&finished, job->results, err));
        if (option_text(req, "trace"))
            bench_add_trace(&finished, b->events);
    }
    return TFVK_OK;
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
        &(device_task){.work = bench_device,
                       .context = b,
                       .defaults = {.preset = "wide", .all_blocks = true, .keep_refused = true}},
        err));
    if (rank_of(req->ranks) > 0)
        return TFVK_OK;
    req->results_stand = true; // A file that cannot be written must not lose them.
    TRY(write_if_named(req, "out", results_json(req, req->results), err));
    TRY(write_if_named(req, "trace",
                       json_pack("{s:s, s:O}", "displayTimeUnit", "ms", "traceEvents", b->events),
                       err));
    return judge(req->results, err);
}

static tfvk_status bench(request *req, tfvk_error *err)
{
    bench_options b = {0};
    TRY(parse_options(req, &b, err));
    b.events = json_array();
    const tfvk_status status = bench_and_write(req, &b, err);
    json_decref(b.events);
    return status;
}

static const option own_options[] = {
    {.name = "mode", .value = MODE_NAMES, .help = "may be a list (train,infer)", .repeats = true},
    {"seconds", "X", "of samples for each model and mode (4)"},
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
