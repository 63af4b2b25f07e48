// A benchmark's outcome as JSON. docs/benchmarking.md describes the keys.
#pragma once

#include "hardware.h"
#include "profile/ceilings.h"
#include "profile/race.h"

// One race on one device. The entrants are in the order of the subjects.
typedef struct finished_race {
    const race *race;
    const subjects *subjects;
    ceilings ceilings;
} finished_race;

tfvk_status bench_add_results(const finished_race *f, json_t *results, tfvk_error *err);

// Appends Chrome trace events: a process for each entrant, with one step's parts and kernels.
void bench_add_trace(const finished_race *f, json_t *events);
