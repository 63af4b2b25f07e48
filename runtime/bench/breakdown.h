// Where a step's time goes, launch by launch.
#pragma once

#include "compiler/plan/plan.h"

typedef struct timed_launch {
    const char *kernel, *variant, *fused; // `fused` is its epilogue, such as "add gelu".
    scope scope;
    double flops, bytes;
    double seconds;
} timed_launch;

typedef LIST(timed_launch) breakdown;

// Runs a plan's launches one by one, a few times, and appends each with its median time: the
// device's own, or the host's around it where there are no timestamps.
tfvk_status breakdown_measure(const plan *p, gpu *device, arena *memory, breakdown *out,
                              tfvk_error *err);

// Launches that are alike, added up.
typedef struct launch_total {
    timed_launch sum;
    uint32_t count;
} launch_total;

typedef LIST(launch_total) launch_totals;

// By part and direction, and with `by_kernel` by kernel too. The longest come first.
tfvk_status breakdown_totals(const breakdown *launches, bool by_kernel, arena *memory,
                             launch_totals *out, tfvk_error *err);
