// A benchmark's outcome as JSON. docs/benchmarking.md describes the keys.
#pragma once

#include "bench/benchmark.h"
#include "bench/ceilings.h"
#include "job/device_job.h"

// One benchmark on one device. The cases are in the order of the models.
typedef struct finished_benchmark {
    const benchmark *benchmark;
    const model_specs *specs;
    ceilings ceilings;
} finished_benchmark;

tfvk_status bench_add_results(const finished_benchmark *f, json_t *results, tfvk_error *err);

// Appends Chrome trace events: a process for each case, with one step's parts and kernels.
void bench_add_trace(const finished_benchmark *f, json_t *events);
