// Times models against each other. As many as fit the device run in one heat, where they take
// samples in turn, so that a machine's changing speed falls on all alike.
#pragma once

#include "profile/contender.h"
#include "profile/statistics.h"

typedef enum race_status { RACE_OK, RACE_UNSUPPORTED, RACE_WRONG, RACE_FAILED } race_status;
#define RACE_STATUS_NAMES "ok|unsupported|wrong|failed"

typedef struct entrant {
    contender_spec spec;
    race_status status; // One that starts as other than RACE_OK is passed over.
    const char *cause;

    uint32_t heat;
    bool steady; // Its warm-up ended because its times had settled.
    uint64_t warm_up_steps, steps_per_sample;
    LIST(double) step_seconds; // One for each round of its heat.
    uint64_t device_bytes;
    breakdown launches;
} entrant;

typedef struct race {
    gpu *device;
    const target *target;
    entrant *entrants;
    size_t count;
    uint64_t rounds; // 0 takes as many as `seconds_each` allows, and enough for an interval.
    double seconds_each;
    arena *memory; // For what the entrants gain.
    void (*progress)(void *context, double share_done, const char *doing);
    void *context;
} race;

// An entrant's own failure becomes its status, and the others go on.
tfvk_status race_run(const race *r, tfvk_error *err);

estimate entrant_step_seconds(const entrant *e);

// Of tokens in a second. Within a heat it is the median of the rounds' ratios.
estimate entrant_speedup(const entrant *e, const entrant *baseline);

enum { MAX_ROUNDS = 1000 };
