#include "profile/benchmark.h"

#include "base/numbers.h"
#include "base/system.h"

#include <math.h>

// A sample is long enough for the wait at its end not to matter.
#define SAMPLE_SECONDS 0.1

// Warm-up ends when this many samples in a row are no longer clearly the fastest so far.
enum { STEADY_SAMPLES = 2, MAX_WARM_UP_SAMPLES = 30 };
#define CLEARLY_FASTER 0.97

typedef struct group {
    const benchmark *benchmark;
    size_t first, end; // Of its cases.
} group;

static tfvk_status report(const group *g, double share_of_group, const char *doing, tfvk_error *err)
{
    const benchmark *b = g->benchmark;
    const double cases_done = (double)g->first + share_of_group * (double)(g->end - g->first);
    return b->progress(b->context, cases_done / (double)b->count, doing, err);
}

static void retire(const benchmark *b, bench_case *c, const tfvk_error *why)
{
    const char *cause = arena_format(b->memory, "%s", why->message);
    c->cause = cause ? cause : "";
    c->status = why->status == TFVK_ERR_RESULT                                    ? CASE_WRONG
                : why->status == TFVK_ERR_INPUT || why->status == TFVK_ERR_MEMORY ? CASE_UNSUPPORTED
                                                                                  : CASE_FAILED;
}

typedef tfvk_status (*stage)(const benchmark *b, bench_case *c, tfvk_error *err);

static void take_turn(const group *g, size_t index, stage work)
{
    bench_case *c = &g->benchmark->cases[index];
    tfvk_error why;
    if (c->status == CASE_OK && work(g->benchmark, c, &why) != TFVK_OK)
        retire(g->benchmark, c, &why);
}

static tfvk_status warm_up(const benchmark *b, bench_case *c, tfvk_error *err)
{
    (void)b;
    double best = INFINITY;
    c->steps_per_sample = 1;
    for (int sample = 0, settled = 0; !c->steady && sample < MAX_WARM_UP_SAMPLES; sample++) {
        double seconds;
        TRY(bench_case_time(c, c->steps_per_sample, &seconds, err));
        c->warm_up_steps += c->steps_per_sample;
        settled = seconds < CLEARLY_FASTER * best ? 0 : settled + 1;
        c->steady = settled == STEADY_SAMPLES;
        best = fmin(best, seconds);
        c->steps_per_sample = (uint64_t)ceil(SAMPLE_SECONDS / best);
    }
    return TFVK_OK;
}

static tfvk_status take_sample(const benchmark *b, bench_case *c, tfvk_error *err)
{
    double seconds;
    TRY(bench_case_time(c, c->steps_per_sample, &seconds, err));
    return LIST_PUSH(b->memory, c->step_seconds, seconds) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status take_profile(const benchmark *b, bench_case *c, tfvk_error *err)
{
    return bench_case_profile(c, b->memory, err);
}

// Loads cases until the device is full. One that does not fit by itself is retired.
static tfvk_status fill_group(group *g, tfvk_error *err)
{
    const benchmark *b = g->benchmark;
    size_t loaded = 0;
    for (g->end = g->first; g->end < b->count; g->end++) {
        bench_case *c = &b->cases[g->end];
        if (c->status != CASE_OK)
            continue;
        TRY(report(g, 0, "compiling and checking", err));
        tfvk_error why;
        if (bench_case_load(c, b->device, b->target, &why) == TFVK_OK &&
            bench_case_check(c, &why) == TFVK_OK) {
            c->group = (uint32_t)g->first;
            loaded++;
            continue;
        }
        bench_case_unload(c);
        if (why.status == TFVK_ERR_MEMORY && loaded > 0)
            break;
        retire(b, c, &why);
    }
    return TFVK_OK;
}

static double share_of_rounds(const group *g, size_t round, double started)
{
    const benchmark *b = g->benchmark;
    if (b->rounds)
        return (double)round / (double)b->rounds;
    size_t running = 0;
    for (size_t i = g->first; i < g->end; i++)
        running += b->cases[i].status == CASE_OK;
    const double share_of_time =
        running ? (clock_seconds() - started) / (b->seconds_each * (double)running) : 1;
    return fmax(fmin(share_of_time, (double)round / (MIN_MEDIAN_SAMPLES + 1)),
                (double)round / MAX_ROUNDS);
}

static tfvk_status time_group(const group *g, tfvk_error *err)
{
    for (size_t i = g->first; i < g->end; i++) {
        TRY(report(g, 0, "warming up", err));
        take_turn(g, i, warm_up);
    }

    // The order rotates and turns round, so that none always follows the same other.
    const size_t count = g->end - g->first;
    const double started = clock_seconds();
    for (size_t round = 0; share_of_rounds(g, round, started) < 1; round++) {
        TRY(report(g, share_of_rounds(g, round, started), "timing", err));
        for (size_t turn = 0; turn < count; turn++)
            take_turn(g, g->first + (round / 2 + (round % 2 ? count - 1 - turn : turn)) % count,
                      take_sample);
    }

    for (size_t i = g->first; i < g->end; i++) {
        TRY(report(g, 1, "timing each kernel", err));
        take_turn(g, i, take_profile);
    }
    return TFVK_OK;
}

tfvk_status benchmark_run(const benchmark *b, tfvk_error *err)
{
    for (group g = {.benchmark = b}; g.first < b->count; g.first = g.end) {
        tfvk_status status = fill_group(&g, err);
        if (status == TFVK_OK)
            status = time_group(&g, err);
        for (size_t i = g.first; i < g.end; i++)
            bench_case_unload(&b->cases[i]);
        TRY(status);
    }
    return TFVK_OK;
}

estimate bench_case_step_seconds(const bench_case *c)
{
    double sorted[MAX_ROUNDS];
    const size_t count = c->status == CASE_OK ? c->step_seconds.count : 0;
    for (size_t i = 0; i < count; i++)
        sorted[i] = c->step_seconds.items[i];
    return estimate_median(sorted, count);
}

estimate bench_case_speedup(const bench_case *c, const bench_case *baseline)
{
    if (c->status != CASE_OK || baseline->status != CASE_OK || c->group != baseline->group)
        return estimate_ratio(bench_case_step_seconds(baseline), bench_case_step_seconds(c));
    double ratios[MAX_ROUNDS];
    for (size_t i = 0; i < c->step_seconds.count; i++)
        ratios[i] = baseline->step_seconds.items[i] / c->step_seconds.items[i];
    return estimate_median(ratios, c->step_seconds.count);
}
