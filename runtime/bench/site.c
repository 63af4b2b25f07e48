// Timing sets of models on one device.
#include "bench/site.h"
#include "job/quick_tuning.h"

#include <math.h>

tfvk_status bench_site_open(const request *req, device_job *job, size_t sets_of_models,
                            bench_site *out, tfvk_error *err)
{
    const bench_options *b = job->context;
    *out = (bench_site){.request = req, .job = job, .modes_in_all = sets_of_models * b->mode_count};
    sensors_open(&job->device->target.device, &out->sensors);
    TRY(tell_progress(req->listener, 0, "measuring the device's ceilings", err));
    return ceilings_measure(job->device->gpu, &out->ceilings, err);
}

void bench_site_close(bench_site *site)
{
    sensors_close(&site->sensors);
}

static run_mode current_mode(const bench_site *site)
{
    const bench_options *b = site->job->context;
    return b->modes[site->modes_done % b->mode_count];
}

static tfvk_status tell_of_mode(void *context, double share_done, const char *doing,
                                tfvk_error *err)
{
    const bench_site *site = context;
    return tell_progress(
        site->request->listener,
        ((double)site->modes_done + share_done) / (double)site->modes_in_all,
        text_format("%s: %s", choice_name(MODE_NAMES, current_mode(site)).text, doing).text, err);
}

static void warn_of_doubts(bench_site *site, const benchmark *b)
{
    listener *l = site->request->listener;
    ARRAY_EACH (c, b->cases, b->count) {
        if (!site->told_of_noise && (site->told_of_noise = bench_case_is_noisy(c)))
            tell_warning(l, "the samples on %s are noisy; close other programs, and measure again",
                         b->target->device.name);
        if (!site->told_of_clock && (site->told_of_clock = bench_case_clock_fall(c) > 0))
            tell_warning(l,
                         "the clock of %s fell by %.0f%% while it was timed; it may be too hot, or "
                         "at its power limit",
                         b->target->device.name, 100 * bench_case_clock_fall(c));
    }
}

// Each result says where it was made, since a report or mpirun may join those of several places.
static void mark_results(const bench_site *site, size_t first)
{
    static const char *const keys[] = {"label", "date", "system", "commit"};
    for (size_t i = first; i < json_array_size(site->job->results); i++)
        ARRAY_EACH (key, keys, COUNT_OF(keys))
            json_object_set(json_array_get(site->job->results, i), *key,
                            json_object_get(site->request->provenance, *key));
}

tfvk_status bench_models(bench_site *site, tfvk_device *device, const model_specs *models,
                         const char *refusal, tfvk_error *err)
{
    device_job *job = site->job;
    const bench_options *b = job->context;
    const size_t first_result = json_array_size(job->results);
    benchmark timing = {
        .device = device->gpu,
        .target = &device->target,
        .count = models->list.count,
        .rounds = b->rounds,
        .seconds_each = b->seconds,
        .most_seconds_each = b->most_seconds,
        .sensors = &site->sensors,
        .memory = &job->memory,
        .progress = tell_of_mode,
        .context = site,
    };
    const finished_benchmark finished = {
        .benchmark = &timing, .specs = models, .ceilings = site->ceilings};
    for (size_t mode = 0; mode < b->mode_count; mode++, site->modes_done++) {
        if (!(timing.cases = ARENA_NEW(&job->memory, bench_case, timing.count)))
            return FAIL_MEMORY(err);
        for (size_t i = 0; i < timing.count; i++) {
            const model_spec *s = &models->list.items[i];
            timing.cases[i] = (bench_case){
                .blueprint = s->blueprint,
                .saved = s->saved,
                .shape = s->shape,
                .mode = current_mode(site),
                .status = refusal || s->refusal ? CASE_UNSUPPORTED : CASE_OK,
                .cause = refusal ? refusal : s->refusal,
            };
            if (timing.cases[i].status == CASE_OK) // A benchmark is always worth it.
                TRY(tune_quickly(device,
                                 &(planned_work){.blueprint = s->blueprint,
                                                 .shape = s->shape,
                                                 .mode = current_mode(site),
                                                 .steps = INFINITY,
                                                 .listener = site->request->listener},
                                 NULL, err));
        }
        TRY(benchmark_run(&timing, err));
        ARRAY_EACH (c, timing.cases, timing.count)
            site->overflowed |= c->overflowed;
        warn_of_doubts(site, &timing);
        TRY(bench_add_results(&finished, job->results, err));
        if (b->events)
            bench_add_trace(&finished, b->events);
    }
    mark_results(site, first_result);
    return TFVK_OK;
}
