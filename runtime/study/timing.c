// A run's own times come from whenever it ran, so models are timed again, side by side.
#include "bench/benchmark.h"
#include "job/results.h"
#include "report/findings.h"
#include "study/study.h"

#include <inttypes.h>

#define SECONDS_EACH 2

typedef struct timer {
    study *study;
    bench_case *cases; // Cells that do the same work share one.
    size_t case_count, *case_of;
    json_t *identity; // An item for each case.
    uint32_t accumulate;
} timer;

// Of pairs, a step is as long as the average one.
static batch_shape usual_shape(const training *run)
{
    const dataset *d = run->data;
    const size_t count = d->splits[SPLIT_TRAIN].pairs.count;
    uint64_t length = 0, source_length = 0;
    LIST_EACH (p, d->splits[SPLIT_TRAIN].pairs) {
        length += MIN(pair_shape(d, p).length, run->length);
        source_length += pair_shape(d, p).source_length;
    }
    return !count ? full_batch(d->task, run->batch, run->length)
                  : (batch_shape){
                        .rows = run->batch,
                        .length = bucket_length((uint32_t)DIV_UP(length, count), run->length),
                        .source_length =
                            bucket_length((uint32_t)DIV_UP(source_length, count), run->length)};
}

static tfvk_status add_case(timer *t, const trial *c, size_t index, tfvk_error *err)
{
    training run;
    TRY(study_plan(t->study, c, 0, &run, err));
    json_decref(run.recipe);
    uint64_t digest;
    TRY(study_digest(t->study, c->spec, &digest, err));
    const blueprint *b = run.blueprint;
    const bench_case added = {
        .blueprint = b, .shape = usual_shape(&run), .mode = MODE_TRAIN, .muon = run.optimizer.muon};
    json_t *own =
        json_sprintf("%" PRIx64 " %" PRIu64 " %ux%ux%u %d %d %s %d %d %.40s", digest, b->total,
                     run.accumulate, added.shape.rows, added.shape.length, b->settings.dropout > 0,
                     added.muon.is_used, choice_name(PRECISION_NAMES, run.target->precision).text,
                     run.target->recompute, b->settings.heads,
                     text_format("%" PRIx64, hash_bytes(run.target->device.name,
                                                        strlen(run.target->device.name)))
                         .text);
    size_t *at = &t->case_of[index];
    while (*at < t->case_count && !json_equal(own, json_array_get(t->identity, *at)))
        ++*at;
    if (*at == t->case_count) {
        t->cases[t->case_count++] = added;
        json_array_append(t->identity, own);
    }
    json_decref(own);
    t->accumulate = run.accumulate;
    return TFVK_OK;
}

static tfvk_status tell_timing(void *context, double share_done, const char *doing, tfvk_error *err)
{
    return tell_progress(context, share_done, doing, err);
}

static tfvk_status measure(const timer *t, json_t **kept, tfvk_error *err)
{
    study *w = t->study;
    TRY(benchmark_run(&(benchmark){.device = w->job->device->gpu,
                                   .target = &w->job->device->target,
                                   .cases = t->cases,
                                   .count = t->case_count,
                                   .seconds_each = SECONDS_EACH,
                                   .memory = &w->memory,
                                   .progress = tell_timing,
                                   .context = w->req->listener},
                      err));
    json_t *times = json_array();
    *kept = json_pack("{s:O, s:o}", "models", t->identity, "times", times);
    ARRAY_EACH (c, t->cases, t->case_count) {
        const estimate batch = bench_case_step_seconds(c);
        json_t *one = json_object();
        set_estimate(one, "step_seconds",
                     (estimate){.value = t->accumulate * batch.value,
                                .low = t->accumulate * batch.low,
                                .high = t->accumulate * batch.high});
        set_estimate(one, "speedup", bench_case_speedup(c, t->cases));
        json_array_append_new(times, one);
        if (c->status != CASE_OK)
            tell_warning(w->req->listener, "%s could not be timed: %s",
                         c->blueprint->block.plugin->block.name, c->cause);
    }
    return TFVK_OK;
}

// What is read back has fewer digits, and must give the same steps on a later day.
static tfvk_status read_or_measure(const timer *t, const char *file, json_t **kept, tfvk_error *err)
{
    json_read_if_there(file, kept, &(tfvk_error){0});
    if (json_equal(json_object_get(*kept, "models"), t->identity))
        return TFVK_OK;
    json_decref(*kept);
    *kept = NULL;
    TRY(measure(t, kept, err));
    TRY(folder_create(path_format("%s/runs", t->study->folder).text, err));
    TRY(json_write_file(file, *kept, err));
    json_decref(*kept);
    return json_read_file(file, kept, err);
}

tfvk_status study_time(study *w, const char *name, const trial *const *trials, size_t count,
                       timing **out, tfvk_error *err)
{
    timer t = {.study = w,
               .cases =
                   ARENA_NEW(&w->memory, bench_case, MIN(count, 2 * w->job->models->list.count)),
               .case_of = ARENA_NEW(&w->memory, size_t, count),
               .identity = json_array()};
    json_t *kept = NULL, *shared = NULL;
    tfvk_status status = (*out = ARENA_NEW(&w->memory, timing, count)) && t.cases && t.case_of
                             ? TFVK_OK
                             : FAIL_MEMORY(err);
    for (size_t i = 0; i < count && status == TFVK_OK; i++)
        status = add_case(&t, trials[i], i, err);
    if (status == TFVK_OK && rank_of(w->req->ranks) == 0)
        status = read_or_measure(&t, path_format("%s/%s.json", w->folder, name).text, &kept, err);
    if (status == TFVK_OK)
        status = ranks_share_json(w->req->ranks, kept, 0, &shared, err);
    for (size_t i = 0; i < count && status == TFVK_OK; i++) {
        const json_t *own = json_array_get(json_object_get(shared, "times"), t.case_of[i]);
        (*out)[i] = (timing){.step_seconds = estimate_at(own, "step_seconds"),
                             .speedup = estimate_at(own, "speedup")};
    }
    json_decref(t.identity);
    json_decref(kept);
    json_decref(shared);
    return status;
}

tfvk_status study_time_all(study *w, timing **out, tfvk_error *err)
{
    TRY(study_time(w, "budget", (const trial *const *)w->all_trials.items, w->all_trials.count, out,
                   err));
    for (size_t i = 0; i < w->all_trials.count; i++)
        if (!((*out)[i].step_seconds.value > 0))
            return FAIL(err, TFVK_ERR_RESULT, "%s could not be timed, so it cannot be given a time",
                        w->all_trials.items[i]->spec->title);
    return TFVK_OK;
}
