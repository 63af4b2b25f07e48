// The parts of `tfvk bench`.
#pragma once

#include "bench/result.h"

enum { MAX_MODES = 8 };

typedef struct bench_options {
    run_mode modes[MAX_MODES];
    size_t mode_count;
    uint64_t rounds;
    double seconds, most_seconds;
    json_t *events; // Of the trace; NULL for none.
} bench_options;

// A device, and what is measured of it once.
typedef struct bench_site {
    const request *request;
    device_job *job;
    ceilings ceilings;
    sensors sensors;
    size_t modes_done, modes_in_all; // For the progress.
    bool overflowed;                 // A case did, in its first step.
    bool told_of_noise, told_of_clock;
} bench_site;

// The job's context is its bench_options. Close it whether or not this succeeds.
tfvk_status bench_site_open(const request *req, device_job *job, size_t sets_of_models,
                            bench_site *out, tfvk_error *err);
void bench_site_close(bench_site *site);

// Adds a result for each model in each mode. With a `refusal`, none is timed, and that is why.
tfvk_status bench_models(bench_site *site, tfvk_device *device, const model_specs *models,
                         const char *refusal, tfvk_error *err);

// Fixes the options, and refuses any that would change what the suite measures.
tfvk_status suite_take_options(const request *req, bench_options *b, tfvk_error *err);
tfvk_status suite_run(const request *req, device_job *job, tfvk_error *err);
