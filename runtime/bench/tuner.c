#include "bench/tuner.h"

#include "base/numbers.h"
#include "base/system.h"
#include "bench/candidates.h"
#include "compiler/codegen/tuning.h"
#include "compiler/plan/first_use.h"
#include "compiler/plan/sample.h"

#include <math.h>
#include <stdlib.h>

// A candidate must win by this much, so that noise does not replace a default.
#define WINNING_RATIO 0.97
#define HOPELESS_RATIO 2

// A quick search leaves out problems under this share of the step, or too small for tiles to
// matter.
#define LEAST_SHARE 0.01
#define LEAST_FLOPS 1e8

typedef struct search {
    tuned_problem result;
    const node *node;
    uint32_t uses;
    double flops;        // Of all uses.
    uint64_t bytes;      // Of its sample, with the usual method.
    method next;         // What it tries in this round, if that has a variant.
    double next_seconds; // Its time, if that beats the best; otherwise 0.
    LIST(method) tried;
} search;

typedef struct tuner {
    const tuner_job *job;
    target trial; // The model's.
    step_outline step;
    LIST(search) searches;
    sample *samples; // One for each search.
    method round;    // Whose kernels are being tried.
    workspace shared;
    double started, deadline, longest_round, longest_timing;
    size_t candidates_done;
    arena memory;
} tuner;

// ---- Choosing the problems ---------------------------------------------------------------------

static tfvk_status outline_checked_step(tuner *t, tfvk_error *err)
{
    const tuner_job *job = t->job;
    for (bool outdated;; step_outline_destroy(&t->step)) {
        TRY(step_outline_create(job->blueprint, &t->trial, job->mode, (muon_options){0}, job->shape,
                                &t->step, err));
        TRY(first_use_check(job->device, &t->trial, &t->step.batch_plan.plan.schedule, &outdated,
                            err));
        if (!outdated)
            return TFVK_OK;
    }
}

// Of one node, or with NULL of all.
static double flops_of(const schedule *s, const node *n)
{
    double flops = 0;
    LIST_EACH (what, s->launches)
        flops += !n || what->node == n ? what->flops : 0;
    return flops;
}

static int largest_first(const void *a, const void *b)
{
    const double first = ((const search *)a)->flops, second = ((const search *)b)->flops;
    return (first < second) - (first > second);
}

static tfvk_status list_searches(tuner *t, tfvk_error *err)
{
    const schedule *s = &t->step.batch_plan.plan.schedule;
    const double all = flops_of(s, NULL);
    LIST_EACH (d, s->decisions) {
        const double flops = flops_of(s, d->node);
        const bool is_large = d->choice.method.kind <= CHOICE_ATTENTION && flops >= LEAST_FLOPS &&
                              flops * d->uses >= LEAST_SHARE * all;
        if (t->trial.forced[d->choice.method.kind] ||
            target_tuned(&t->trial, d->choice.problem.text) || !(is_large || t->job->thorough))
            continue;
        const search fresh = {.result = {d->choice, d->choice.method, INFINITY, INFINITY},
                              .node = d->node,
                              .uses = d->uses,
                              .flops = flops * d->uses};
        if (!LIST_PUSH(&t->memory, t->searches, fresh))
            return FAIL_MEMORY(err);
    }
    if (t->searches.count)
        qsort(t->searches.items, t->searches.count, sizeof(search), largest_first);
    t->samples = ARENA_NEW(&t->memory, sample, t->searches.count);
    return t->samples ? TFVK_OK : FAIL_MEMORY(err);
}

// Until they are timed, by the core kernel's speed, which is slower than any default. Problems that
// have their choice count too, or a block would stay untuned beside one that shares most of its
// own.
static bool repays(const tuner *t)
{
    if (t->job->thorough)
        return true;
    double seconds = 0, flops = 0;
    LIST_EACH (s, t->searches) {
        seconds += isfinite(s->result.usual_seconds) ? s->uses * s->result.usual_seconds
                                                     : s->flops / t->trial.record->flops;
        flops += s->flops;
    }
    const double step_seconds = seconds * flops_of(&t->step.batch_plan.plan.schedule, NULL) / flops;
    return step_seconds * t->job->steps >= LEAST_TUNED_SECONDS;
}

// ---- One round ---------------------------------------------------------------------------------

static tfvk_status schedule_with(const tuner *t, const search *s, method m, sample *out,
                                 tfvk_error *err)
{
    target forced = t->trial;
    forced.forced[m.kind] = m.variant;
    forced.forced_tiles[m.kind] = m.tiles;
    return sample_schedule(s->node, REAL_SIZE, &forced, out, err);
}

// What lowering made of the candidate, if that is worth a trial; otherwise zero.
static method method_to_try(const tuner *t, const search *s, method wanted)
{
    method made = {0};
    sample trial;
    const bool fits = schedule_with(t, s, wanted, &trial, &(tfvk_error){0}) == TFVK_OK &&
                      trial.plan.schedule.bytes <= 2 * s->bytes + 64 * MIB; // A split takes more.
    LIST_EACH (d, trial.plan.schedule.decisions)
        if (fits && strcmp(d->choice.problem.text, s->result.usual.problem.text) == 0)
            made = d->choice.method;
    plan_destroy(&trial.plan);
    LIST_EACH (earlier, s->tried)
        if (methods_equal(*earlier, made))
            return (method){0};
    return made;
}

static bool is_in_round(const tuner *t, const search *s)
{
    return s->next.variant && methods_equal(method_code(s->next), method_code(t->round));
}

static tfvk_status time_method(tuner *t, const search *s, method m, double hopeless,
                               double *seconds, tfvk_error *err)
{
    sample trial;
    tfvk_status status = schedule_with(t, s, m, &trial, err);
    if (status == TFVK_OK)
        status = sample_time(&trial, t->job->device, &t->shared, hopeless, seconds, err);
    plan_destroy(&trial.plan);
    return status;
}

// A card's clock drifts, so the best so far is timed again beside one that seems to beat it.
static tfvk_status time_next(tuner *t, search *s, tfvk_error *err)
{
    tuned_problem *r = &s->result;
    double seconds, again = INFINITY;
    TRY(time_method(t, s, s->next, HOPELESS_RATIO * r->best_seconds, &seconds, err));
    if (isfinite(r->best_seconds) && seconds < WINNING_RATIO * r->best_seconds)
        TRY(time_method(t, s, r->best, INFINITY, &again, err));
    r->best_seconds = fmin(r->best_seconds, again);
    if (methods_equal(r->best, r->usual.method))
        r->usual_seconds = isfinite(r->best_seconds) ? r->best_seconds : seconds;
    if (seconds < WINNING_RATIO * r->best_seconds)
        s->next_seconds = seconds;
    return TFVK_OK;
}

// The device has idled while the kernels compiled, so the first timing only wakes it.
static tfvk_status time_round(void *context, tfvk_error *err)
{
    tuner *t = context;
    TRY(samples_compile(t->job->device, t->samples, t->searches.count, err));
    bool is_awake = false;
    LIST_EACH (s, t->searches) {
        if (!is_in_round(t, s) || clock_seconds() + t->longest_timing > t->deadline)
            continue;
        TRY(check_cancelled(t->job->listener, err));
        const double start = clock_seconds();
        tfvk_status status =
            is_awake ? TFVK_OK
                     : time_method(t, s, s->next, HOPELESS_RATIO * s->result.best_seconds,
                                   &(double){0}, err);
        if (status == TFVK_OK)
            status = time_next(t, s, err);
        if (status != TFVK_ERR_MEMORY) // One that finds no room keeps what it has.
            TRY(status);
        is_awake = true;
        t->longest_timing = fmax(t->longest_timing, clock_seconds() - start);
    }
    return TFVK_OK;
}

static tfvk_status crown_winners(tuner *t, tfvk_error *err)
{
    schedule winners = {0};
    for (size_t i = 0; i < t->searches.count; i++)
        LIST_EACH (what, t->samples[i].plan.schedule.launches)
            if (t->searches.items[i].next_seconds > 0 &&
                !LIST_PUSH(&t->memory, winners.launches, *what))
                return FAIL_MEMORY(err);
    bool outdated;
    TRY(first_use_check(t->job->device, &t->trial, &winners, &outdated, err));
    LIST_EACH (s, t->searches) {
        if (s->next_seconds > 0 && !method_lack(s->next, &t->trial)) {
            s->result.best = s->next;
            s->result.best_seconds = s->next_seconds;
        }
    }
    return TFVK_OK;
}

static tfvk_status play_round(tuner *t, tfvk_error *err)
{
    for (size_t i = 0; i < t->searches.count; i++) {
        search *s = &t->searches.items[i];
        if (!is_in_round(t, s))
            continue;
        TRY(schedule_with(t, s, s->next, &t->samples[i], err));
        s->bytes = s->bytes ? s->bytes : t->samples[i].plan.schedule.bytes;
        if (!LIST_PUSH(&t->memory, s->tried, s->next))
            return FAIL_MEMORY(err);
    }
    TRY(first_use_try(t->job->device, &t->trial, t->round, time_round, t, err));
    return crown_winners(t, err);
}

// Tries each search's `next`. Those with the same code make a round, so that a crash has one
// culprit. A round starts only if there is time for the longest so far, and half as much again.
static tfvk_status play_rounds(tuner *t, tfvk_error *err)
{
    const tuner_job *job = t->job;
    LIST_EACH (first, t->searches) {
        const double start = clock_seconds();
        if (!first->next.variant || start + 1.5 * t->longest_round > t->deadline)
            continue;
        t->round = first->next;
        const double share =
            fmax((double)t->candidates_done / (double)candidate_count(job->thorough),
                 (start - t->started) / (t->deadline - t->started));
        TRY(tell_progress(job->listener, share,
                          text_format("timing %.80s", method_text(t->round).text).text, err));
        const tfvk_status status = play_round(t, err);
        for (size_t i = 0; i < t->searches.count; i++) {
            search *s = &t->searches.items[i];
            plan_destroy(&t->samples[i].plan);
            s->next = is_in_round(t, s) ? (method){0} : s->next;
            s->next_seconds = 0;
        }
        TRY(status);
        t->longest_round = fmax(t->longest_round, clock_seconds() - start);
    }
    return TFVK_OK;
}

// ---- The search --------------------------------------------------------------------------------

static tfvk_status try_candidates(tuner *t, tfvk_error *err)
{
    TRY(first_use_probe_layouts(t->job->device, &t->trial, err));
    for (; t->candidates_done < candidate_count(t->job->thorough); t->candidates_done++) {
        const candidate c = candidate_at(t->candidates_done);
        LIST_EACH (s, t->searches) {
            method wanted;
            const bool applies =
                isfinite(s->result.best_seconds) && candidate_apply(c, s->result.best, &wanted);
            s->next = applies ? method_to_try(t, s, wanted) : (method){0};
        }
        TRY(play_rounds(t, err));
    }
    return TFVK_OK;
}

static tfvk_status search_all(tuner *t, tuned_problems *out, tfvk_error *err)
{
    const tuner_job *job = t->job;
    TRY(outline_checked_step(t, err));
    TRY(list_searches(t, err));
    if (t->searches.count == 0 || !repays(t))
        return TFVK_OK;
    t->started = clock_seconds();
    t->deadline = job->thorough ? INFINITY : t->started + QUICK_SEARCH_SECONDS;
    LIST_EACH (s, t->searches)
        s->next = s->result.usual.method;
    TRY(play_rounds(t, err));
    if (!repays(t))
        return TFVK_OK;
    TRY(try_candidates(t, err));

    LIST_EACH (s, t->searches) {
        if (!isfinite(s->result.best_seconds))
            continue;
        TRY(tuning_set(job->target, job->memory,
                       &(choice){.problem = s->result.usual.problem, .method = s->result.best},
                       err));
        if (!LIST_PUSH(job->memory, *out, s->result))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

tfvk_status tune(const tuner_job *job, tuned_problems *out, tfvk_error *err)
{
    *out = (tuned_problems){0};
    tuner t = {.job = job, .trial = *job->target};
    if (job->thorough)
        t.trial.tuned.count = 0;
    const uint64_t peak = gpu_peak_bytes(job->device); // Is the model's, tuned or not.
    const tfvk_status status = search_all(&t, out, err);
    workspace_free(&t.shared);
    gpu_set_peak(job->device, peak);
    step_outline_destroy(&t.step);
    arena_free(&t.memory);
    return status;
}
