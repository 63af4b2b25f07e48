#include "commands/commands.h"
#include "config/run_options.h"
#include "job/results.h"
#include "study/study.h"

#include <math.h>

// A count, or a list whose items may be ranges.
static tfvk_status parse_seeds(const request *req, study *w, tfvk_error *err)
{
    const char *count = option_text(req, "seeds"), *list = option_text(req, "seed");
    TRY(refuse_together(req, "seeds", "seed", err));
    int64_t first = 0, last = 1;
    if (count && strpbrk(count, ",."))
        list = count;
    else if (count)
        TRY_IN(parse_integer(count, 1, MAX_SEEDS, &last, err), err, "--seeds");
    const label counted = text_format("0..%d", count ? (int)last - 1 : 1);
    list = list ? list : counted.text;
    for (size_t i = 0; i < list_length(list); i++) {
        TRY_IN(parse_range(list_item(list, i).text, 0, INT64_MAX - 1, &first, &last, err), err,
               "--seed");
        for (; first <= last; first++) {
            LIST_EACH (earlier, w->seeds)
                if (*earlier == (uint64_t)first || w->seeds.count == MAX_SEEDS)
                    return FAIL_INPUT(err, "--seed repeats a seed, or has more than %d", MAX_SEEDS);
            if (!LIST_PUSH(&w->memory, w->seeds, (uint64_t)first))
                return FAIL_MEMORY(err);
        }
    }
    return TFVK_OK;
}

// Each block gets the same number of tries, and the same ones.
static void keep_sample(study *w, uint64_t wanted)
{
    const model_specs *set = w->job->models;
    const size_t each = w->candidates.items->trials.count,
                 points = (set->list.items[set->list.count - 1].combination + 1) * each;
    size_t candidates = 0;
    LIST_EACH (e, w->candidates) {
        size_t kept = 0;
        for (size_t i = 0; i < each; i++) {
            const uint64_t ticket =
                rng_seeded(e->trials.items[i]->spec->combination * each + i, "sample").state;
            size_t ahead = 0;
            for (size_t other = 0; other < points; other++)
                ahead += rng_seeded(other, "sample").state < ticket;
            if (ahead < wanted)
                e->trials.items[kept++] = e->trials.items[i];
        }
        if ((e->trials.count = kept))
            w->candidates.items[candidates++] = *e;
    }
    w->candidates.count = candidates;
}

static tfvk_status fit_into_seconds(study *w, tfvk_error *err)
{
    timing *times;
    TRY(study_time_all(w, &times, err));
    for (size_t i = 0; i < w->all_trials.count; i++)
        set_steps(w->all_trials.items[i],
                  steps_in(w->data.options.seconds, times[i].step_seconds.value));
    return TFVK_OK;
}

static tfvk_status prepare(study *w, const request *req, device_job *job, tfvk_error *err)
{
    uint64_t sample = 0;
    TRY(parse_seeds(req, w, err));
    TRY(option_integer(req, "sample", 1, INT32_MAX, &sample, err));
    TRY(refuse_together(req, "sample", "search", err));
    TRY(study_start(w, req, job, err));
    if (sample)
        keep_sample(w, sample);
    TRY(study_check(w, err));
    TRY(study_settle_precision(w, err));
    LIST_EACH (s, job->models->list)
        if (s->combination == 0)
            TRY(refuse_leak(req, &w->data.set, job->device, s, err));
    TRY(study_choose_kernels(w, err));
    return w->data.options.seconds > 0 ? fit_into_seconds(w, err) : TFVK_OK;
}

// The best first.
static void insert_by_loss(json_t *results, json_t *result)
{
    const double mean = json_number_at(result, "mean");
    size_t place = 0;
    while (place < json_array_size(results) &&
           (isnan(mean) || json_number_at(json_array_get(results, place), "mean") <= mean))
        place++;
    json_array_insert_new(results, place, result);
}

static tfvk_status rank(study *w, json_t *results, tfvk_error *err)
{
    const trial **best = ARENA_NEW(&w->memory, const trial *, w->candidates.count);
    timing *times;
    if (!best)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->candidates.count; i++)
        best[i] = best_trial(&w->candidates.items[i]);
    TRY(study_time(w, "timing", best, w->candidates.count, &times, err));
    for (size_t i = 0; i < w->candidates.count; i++) {
        json_t *result = candidate_json(w, &w->candidates.items[i], best[i], times[i]);
        insert_by_loss(results, result);
    }
    JSON_EACH (result, results)
        json_object_set_new(result, "rank",
                            isnan(json_number_at(result, "mean")) ? json_null()
                                                                  : json_count(result_index + 1));
    return TFVK_OK;
}

static tfvk_status sweep_on(const request *req, device_job *job, tfvk_error *err)
{
    study *w = job->context;
    TRY(prepare(w, req, job, err));
    w->runs_expected = study_search_runs(w);
    tell_about_start(&w->data, job->models->list.items->saved);
    tell_json(
        req->listener, TFVK_EVENT_START,
        json_pack("{s:o, s:o}", "runs", json_count(w->runs_expected), "out", json_text(w->folder)));
    TRY(study_search(w, err));
    TRY(rank(w, job->results, err));
    return study_write(w, "sweep.json", err);
}

static tfvk_status run_sweep(request *req, tfvk_error *err)
{
    study w = {.folder = option_text(req, "out") ? option_text(req, "out") : "sweep",
               .tunes = option_text(req, "search") != NULL};
    const label kept = study_kept_precision(&w);
    tfvk_status status = study_open(&w, req, err);
    if (status == TFVK_OK)
        status = on_one_device(req,
                               &(device_task){.work = sweep_on,
                                              .wants_speed = true,
                                              .kept_precision = kept.text,
                                              .context = &w,
                                              .shares_devices = true,
                                              .defaults = {.all_blocks = true,
                                                           .adapt = fit_to_data,
                                                           .adapt_saved = fit_head_to_data,
                                                           .context = &w.data}},
                               err);
    study_free(&w);
    TRY(status);
    req->results_stand = true;
    return isnan(json_number_at(json_array_get(req->results, 0), "mean"))
               ? FAIL(err, TFVK_ERR_RESULT, "every model diverged at every rate; try a lower --lr")
               : TFVK_OK;
}

static const option sweep_options[] = {
    {"out", "DIR", "gets runs/ and sweep.json; runs that are there are not made again (sweep)"},
    SEARCH_OPTIONS,
    {"seeds", "N", "how many, from 0 up (2)"},
    {"seed", "N,N,...", "in place of --seeds, which ones"},
    {"sample", "N", "try each block at only N of the combinations of settings and rate"},
    {"structural", "CASE,...",
     "cases of the gen file to score apart from the lexical rest (COGS's)"},
    {0},
};

const command sweep_command = {
    .name = "sweep",
    .summary = "Trains blocks over settings, rates and seeds, and ranks each at its own best rate",
    .example = "tfvk sweep --data input.txt --tokenizer char --lr 1e-3,4e-3 --seeds 3 --steps 2000",
    .groups = {{"Data", .places = IN_DATA | IN_PAIRS | IN_FORMAT},
               {"Sweep", sweep_options},
               {"Pretraining", pretraining_options},
               {"Schedule", .places = IN_SCHEDULE},
               MODEL_OPTION_GROUPS,
               {"Optimizer", .places = IN_OPTIMIZER},
               {"Device", device_options}},
    .run = run_sweep,
    .uses_mpi = true,
};
