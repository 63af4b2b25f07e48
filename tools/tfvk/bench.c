#include "base/numbers.h"
#include "bench_result.h"
#include "commands.h"
#include "output.h"
#include "report/report.h"

enum { MAX_MODES = 8 };

typedef struct benchmark {
    run_mode modes[MAX_MODES];
    size_t mode_count, modes_done;
    uint64_t rounds;
    double seconds;
    json_t *events;
} benchmark;

static tfvk_status parse_modes(const arguments *args, benchmark *b, tfvk_error *err)
{
    LIST_EACH (a, args->given) {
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
        *b = (benchmark){{MODE_TRAIN, MODE_INFER}, 2};
    return TFVK_OK;
}

static tfvk_status parse_benchmark(const arguments *args, benchmark *b, tfvk_error *err)
{
    TRY(parse_modes(args, b, err));
    b->seconds = 4;
    TRY(argument_integer(args, "rounds", MIN_MEDIAN_SAMPLES, MAX_ROUNDS, &b->rounds, err));
    TRY(argument_number(args, "seconds", 1e-3, 1e6, &b->seconds, err));
    TRY(refuse_together(args, "rounds", "seconds", err));
    if (rank_of(args->ranks) > 0)
        return TFVK_OK;
    TRY(argument_output(args, "out", err));
    return argument_output(args, "trace", err);
}

static void show_progress(void *context, double share_done, const char *doing)
{
    const benchmark *b = context;
    progress_estimate(
        ((double)b->modes_done + share_done) / (double)b->mode_count,
        text_format("%s: %s", choice_name(MODE_NAMES, b->modes[b->modes_done]).text, doing).text);
}

static tfvk_status bench_device(const arguments *args, hardware *h, const subjects *set,
                                json_t *results, tfvk_error *err)
{
    benchmark *b = h->context;
    race r = {h->device->gpu,
              &h->device->target,
              .count = set->list.count,
              b->rounds,
              b->seconds,
              &h->memory,
              show_progress,
              b};
    finished_race finished = {&r, set};
    progress_estimate(0, "measuring the device's ceilings");
    TRY(ceilings_measure(h->device->gpu, &finished.ceilings, err));
    for (b->modes_done = 0; b->modes_done < b->mode_count; b->modes_done++) {
        if (!(r.entrants = ARENA_NEW(&h->memory, entrant, r.count)))
            return FAIL_MEMORY(err);
        for (size_t i = 0; i < r.count; i++) {
            const subject *s = &set->list.items[i];
            r.entrants[i] = (entrant){{s->blueprint, s->saved, s->shape, b->modes[b->modes_done]},
                                      s->refusal ? RACE_UNSUPPORTED : RACE_OK,
                                      s->refusal};
        }
        TRY(race_run(&r, err));
        TRY(bench_add_results(&finished, results, err));
        if (argument_text(args, "trace"))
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

// Shows the results first, so that a file that cannot be written does not lose them.
static tfvk_status deliver(const arguments *args, const json_t *all, json_t *events,
                           tfvk_error *err)
{
    progress_clear();
    if (wants_json(args))
        json_print(stdout, all);
    else
        TRY(report_print(all, err));
    if (argument_text(args, "out"))
        TRY(json_write_file(argument_text(args, "out"), all, err));
    if (!argument_text(args, "trace"))
        return TFVK_OK;
    json_t *trace = json_pack("{s:s, s:O}", "displayTimeUnit", "ms", "traceEvents", events);
    const tfvk_status status = json_write_file(argument_text(args, "trace"), trace, err);
    json_decref(trace);
    return status;
}

static tfvk_status bench(const arguments *args, tfvk_error *err)
{
    benchmark b = {0};
    TRY(parse_benchmark(args, &b, err));
    b.events = json_array();
    json_t *results = json_array();
    json_t *all = results_json(args, results);
    const hardware_request request = {
        bench_device, &b, {"wide", .all_blocks = true, .keep_refused = true}};
    tfvk_status status = all ? on_each_device(args, &request, results, err) : FAIL_MEMORY(err);
    const bool leads = rank_of(args->ranks) == 0;
    if (status == TFVK_OK && leads)
        status = deliver(args, all, b.events, err);
    if (status == TFVK_OK && leads)
        status = judge(results, err);
    json_decref(b.events);
    json_decref(all);
    return status;
}

static const flag bench_flags[] = {
    {"mode", MODE_NAMES, "may be a list (train,infer)"},
    {"seconds", "X", "of samples for each model and mode (4)"},
    {"rounds", "N", "samples of each, in place of --seconds; at least 6"},
    {"out", "FILE", "keep the results, for `tfvk report`"},
    {"trace", "FILE", "write one step of each as a Chrome trace, for Perfetto"},
    {0},
};

const command bench_command = {
    "bench",
    "Compares the speed of blocks, on one device or with --device all on each",
    "tfvk bench --block standard --block simplified --layers 2,4,8 --out results.json",
    {{"Benchmark", bench_flags}, MODEL_FLAG_GROUPS, {"Device", device_flags}},
    bench,
    .uses_mpi = true,
};
