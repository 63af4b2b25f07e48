#include "profile/race.h"

#include "base/numbers.h"
#include "base/system.h"

#include <math.h>

// A sample is long enough for the wait at its end not to matter.
#define SAMPLE_SECONDS 0.1

// Warm-up ends when this many samples in a row are no longer clearly the fastest so far.
enum { STEADY_SAMPLES = 2, MAX_WARM_UP_SAMPLES = 30 };
#define CLEARLY_FASTER 0.97

typedef struct heat {
    const race *race;
    contender *contenders; // By entrant.
    size_t first, end;
} heat;

static void report(const heat *h, double share_of_heat, const char *doing)
{
    const race *r = h->race;
    if (r->progress)
        r->progress(r->context,
                    ((double)h->first + share_of_heat * (double)(h->end - h->first)) /
                        (double)r->count,
                    doing);
}

static void retire(const race *r, entrant *e, const tfvk_error *why)
{
    const char *cause = arena_format(r->memory, "%s", why->message);
    e->cause = cause ? cause : "";
    e->status = why->status == TFVK_ERR_RESULT                                    ? RACE_WRONG
                : why->status == TFVK_ERR_INPUT || why->status == TFVK_ERR_MEMORY ? RACE_UNSUPPORTED
                                                                                  : RACE_FAILED;
}

typedef tfvk_status (*stage)(const race *r, entrant *e, contender *c, tfvk_error *err);

static void take_turn(const heat *h, size_t index, stage work)
{
    entrant *e = &h->race->entrants[index];
    tfvk_error why;
    if (e->status == RACE_OK && work(h->race, e, &h->contenders[index], &why) != TFVK_OK)
        retire(h->race, e, &why);
}

static tfvk_status warm_up(const race *r, entrant *e, contender *c, tfvk_error *err)
{
    (void)r;
    double best = INFINITY;
    e->steps_per_sample = 1;
    for (int sample = 0, settled = 0; !e->steady && sample < MAX_WARM_UP_SAMPLES; sample++) {
        double seconds;
        TRY(contender_time(c, e->steps_per_sample, &seconds, err));
        e->warm_up_steps += e->steps_per_sample;
        settled = seconds < CLEARLY_FASTER * best ? 0 : settled + 1;
        e->steady = settled == STEADY_SAMPLES;
        best = fmin(best, seconds);
        e->steps_per_sample = (uint64_t)ceil(SAMPLE_SECONDS / best);
    }
    return TFVK_OK;
}

static tfvk_status take_sample(const race *r, entrant *e, contender *c, tfvk_error *err)
{
    double seconds;
    TRY(contender_time(c, e->steps_per_sample, &seconds, err));
    return LIST_PUSH(r->memory, e->step_seconds, seconds) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status take_profile(const race *r, entrant *e, contender *c, tfvk_error *err)
{
    return contender_profile(c, r->memory, &e->launches, err);
}

// Takes entrants until the device is full. One that does not fit by itself is retired.
static void fill_heat(heat *h)
{
    const race *r = h->race;
    size_t entered = 0;
    for (h->end = h->first; h->end < r->count; h->end++) {
        entrant *e = &r->entrants[h->end];
        contender *c = &h->contenders[h->end];
        if (e->status != RACE_OK)
            continue;
        report(h, 0, "compiling and checking");
        tfvk_error why;
        if (contender_create(&e->spec, r->device, r->target, c, &why) == TFVK_OK &&
            contender_check(c, &why) == TFVK_OK) {
            e->heat = (uint32_t)h->first;
            e->device_bytes = c->device_bytes;
            entered++;
            continue;
        }
        contender_destroy(c);
        if (why.status == TFVK_ERR_MEMORY && entered > 0)
            return;
        retire(r, e, &why);
    }
}

static double share_of_rounds(const heat *h, size_t round, double started)
{
    const race *r = h->race;
    if (r->rounds)
        return (double)round / (double)r->rounds;
    size_t running = 0;
    for (size_t i = h->first; i < h->end; i++)
        running += r->entrants[i].status == RACE_OK;
    const double share_of_time =
        running ? (clock_seconds() - started) / (r->seconds_each * (double)running) : 1;
    return fmax(fmin(share_of_time, (double)round / (MIN_MEDIAN_SAMPLES + 1)),
                (double)round / MAX_ROUNDS);
}

static void run_heat(const heat *h)
{
    report(h, 0, "warming up");
    for (size_t i = h->first; i < h->end; i++)
        take_turn(h, i, warm_up);

    // The order rotates and turns round, so that none always follows the same other.
    const size_t count = h->end - h->first;
    const double started = clock_seconds();
    for (size_t round = 0; share_of_rounds(h, round, started) < 1; round++) {
        report(h, share_of_rounds(h, round, started), "timing");
        for (size_t turn = 0; turn < count; turn++)
            take_turn(h, h->first + (round / 2 + (round % 2 ? count - 1 - turn : turn)) % count,
                      take_sample);
    }

    report(h, 1, "timing each kernel");
    for (size_t i = h->first; i < h->end; i++)
        take_turn(h, i, take_profile);
}

tfvk_status race_run(const race *r, tfvk_error *err)
{
    heat h = {r, ARENA_NEW(r->memory, contender, r->count)};
    if (!h.contenders)
        return FAIL_MEMORY(err);
    for (; h.first < r->count; h.first = h.end) {
        fill_heat(&h);
        run_heat(&h);
        for (size_t i = h.first; i < h.end; i++)
            contender_destroy(&h.contenders[i]);
    }
    return TFVK_OK;
}

estimate entrant_step_seconds(const entrant *e)
{
    double sorted[MAX_ROUNDS];
    const size_t count = e->status == RACE_OK ? e->step_seconds.count : 0;
    for (size_t i = 0; i < count; i++)
        sorted[i] = e->step_seconds.items[i];
    return estimate_median(sorted, count);
}

estimate entrant_speedup(const entrant *e, const entrant *baseline)
{
    if (e->status != RACE_OK || baseline->status != RACE_OK || e->heat != baseline->heat)
        return estimate_ratio(entrant_step_seconds(baseline), entrant_step_seconds(e));
    double ratios[MAX_ROUNDS];
    for (size_t i = 0; i < e->step_seconds.count; i++)
        ratios[i] = baseline->step_seconds.items[i] / e->step_seconds.items[i];
    return estimate_median(ratios, e->step_seconds.count);
}
