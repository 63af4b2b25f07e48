#include "bench/benchmark.h"

#include "base/numbers.h"
#include "base/system.h"
#include "bench/power.h"

#include <math.h>

// A sample is long enough for the wait at its end not to matter.
#define SAMPLE_SECONDS 0.1

// Warm-up ends when this many samples in a row are no longer clearly the fastest so far.
enum { STEADY_SAMPLES = 2, MAX_WARM_UP_SAMPLES = 30 };
#define CLEARLY_FASTER 0.97

// A card gives its power as an average over as much as the last second.
#define POWER_SECONDS 1.0

#define NOISY_DEVIATION 0.03
#define LEAST_CLOCK_FALL 0.05

typedef struct group {
    const benchmark *benchmark;
    size_t first, end; // Of its cases.
    double seconds_each;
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
    const double megahertz = sensors_read(b->sensors).megahertz;
    return LIST_PUSH(b->memory, c->step_seconds, seconds) &&
                   (isnan(megahertz) || LIST_PUSH(b->memory, c->megahertz, megahertz))
               ? TFVK_OK
               : FAIL_MEMORY(err);
}

static tfvk_status run_alone(void *context, tfvk_error *err)
{
    bench_case *c = context;
    for (const double start = clock_seconds(); clock_seconds() - start < POWER_SECONDS;)
        TRY(bench_case_time(c, c->steps_per_sample, &(double){0}, err));
    return TFVK_OK;
}

// The rounds change case faster than a sensor follows. The first run here lets it catch up.
static tfvk_status take_power(const benchmark *b, bench_case *c, tfvk_error *err)
{
    const reading now = sensors_read(b->sensors);
    c->watts = NAN;
    c->celsius = now.celsius;
    if (isnan(now.joules) && isnan(now.watts))
        return TFVK_OK;
    TRY(run_alone(c, err));
    TRY(measure_power(b->sensors, run_alone, c, &c->watts, err));
    c->celsius = sensors_read(b->sensors).celsius;
    return TFVK_OK;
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
        running ? (clock_seconds() - started) / (g->seconds_each * (double)running) : 1;
    return fmax(fmin(share_of_time, (double)round / (MIN_MEDIAN_SAMPLES + 1)),
                (double)round / MAX_ROUNDS);
}

static bool has_open_question(const group *g)
{
    const bench_case *cases = g->benchmark->cases, *first = NULL;
    for (const bench_case *c = cases + g->first; c < cases + g->end; c++) {
        if (c->status != CASE_OK)
            continue;
        if (first && is_inconclusive(bench_case_speedup(c, first)))
            return true;
        first = first ? first : c;
    }
    return false;
}

// It looks at the verdicts only when the time is up, since each look is a chance to be wrong.
static bool wants_round(group *g, size_t round, double started)
{
    const benchmark *b = g->benchmark;
    while (!b->rounds && share_of_rounds(g, round, started) >= 1 &&
           g->seconds_each < b->most_seconds_each && has_open_question(g))
        g->seconds_each = fmin(2 * g->seconds_each, b->most_seconds_each);
    return share_of_rounds(g, round, started) < 1;
}

static tfvk_status time_group(group *g, tfvk_error *err)
{
    for (size_t i = g->first; i < g->end; i++) {
        TRY(report(g, 0, "warming up", err));
        take_turn(g, i, warm_up);
    }

    // The order rotates and turns round, so that none always follows the same other.
    const size_t count = g->end - g->first;
    const double started = clock_seconds();
    g->seconds_each = g->benchmark->seconds_each;
    for (size_t round = 0; wants_round(g, round, started); round++) {
        TRY(report(g, share_of_rounds(g, round, started), "timing", err));
        for (size_t turn = 0; turn < count; turn++)
            take_turn(g, g->first + (round / 2 + (round % 2 ? count - 1 - turn : turn)) % count,
                      take_sample);
    }

    for (size_t i = g->first; i < g->end; i++) {
        TRY(report(g, 1, "timing each kernel", err));
        take_turn(g, i, take_power);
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

static estimate median_of(const double *samples, size_t first, size_t end)
{
    double sorted[MAX_ROUNDS];
    for (size_t i = first; i < end; i++)
        sorted[i - first] = samples[i];
    return estimate_median(sorted, end - first);
}

estimate bench_case_step_seconds(const bench_case *c)
{
    return median_of(c->step_seconds.items, 0, c->status == CASE_OK ? c->step_seconds.count : 0);
}

bool bench_case_is_noisy(const bench_case *c)
{
    const double median = bench_case_step_seconds(c).value;
    size_t far = 0;
    LIST_EACH (seconds, c->step_seconds)
        far += fabs(*seconds / median - 1) > NOISY_DEVIATION;
    return 2 * far > c->step_seconds.count;
}

double bench_case_megahertz(const bench_case *c)
{
    return median_of(c->megahertz.items, 0, c->megahertz.count).value;
}

double bench_case_clock_fall(const bench_case *c)
{
    const size_t count = c->megahertz.count, third = count / 3;
    const double fall = 1 - median_of(c->megahertz.items, count - third, count).value /
                                median_of(c->megahertz.items, 0, third).value;
    return fall >= LEAST_CLOCK_FALL ? fall : 0;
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
