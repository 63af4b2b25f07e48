// Times cases against each other. As many as fit the device make a group, in which they take
// samples in turn, so that a machine's changing speed falls on all alike.
#pragma once

#include "base/listener.h"
#include "bench/bench_case.h"
#include "bench/sensors.h"
#include "bench/statistics.h"

enum { MAX_ROUNDS = 1000 };

typedef struct benchmark {
    gpu *device;
    const target *target;
    bench_case *cases;
    size_t count;
    uint64_t rounds; // 0 takes as many as `seconds_each` allows, and enough for an interval.
    double seconds_each;
    double most_seconds_each; // That time doubles up to this, while a speedup is inconclusive.
    const sensors *sensors;
    arena *memory; // For what the cases gain.
    // Anything but TFVK_OK ends the benchmark.
    tfvk_status (*progress)(void *context, double share_done, const char *doing, tfvk_error *err);
    void *context;
} benchmark;

// A case's own failure becomes its status, and the others go on.
tfvk_status benchmark_run(const benchmark *b, tfvk_error *err);

estimate bench_case_step_seconds(const bench_case *c);

// Half of its samples lie further than a few percent from their median.
bool bench_case_is_noisy(const bench_case *c);

// The share by which the device's clock fell from its first samples to its last, if that is enough
// to change a result. Otherwise 0.
double bench_case_clock_fall(const bench_case *c);
double bench_case_megahertz(const bench_case *c);

// Of tokens in a second. Within a group it is the median of the rounds' ratios.
estimate bench_case_speedup(const bench_case *c, const bench_case *baseline);
