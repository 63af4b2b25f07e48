// Finding out on the device itself what it would be rash to assume: that a variant gives the core
// kernel's results, and how much work the device does in a moment. What is found is kept in the
// cache folder, by device and driver.
#pragma once

#include "base/listener.h"
#include "io/json.h"
#include "plan/schedule.h"

// Must stay in place while a target points to it.
typedef struct first_use {
    verdicts verdicts; // First, so that a target's pointer is to this.
    path file;
    json_t *saved;
    listener *listener; // Hears of each variant that is dropped. May be NULL.
    arena memory;
} first_use;

// Points the target to `known`, whose `file` and `listener` are set, and reads that file.
// A stale or damaged file has nothing.
// Close it whether or not this succeeds.
tfvk_status first_use_open(target *t, first_use *known, tfvk_error *err);
void first_use_close(first_use *known);

// Checks the schedule's variants that have no verdict yet. Sets `outdated` if the graph must be
// scheduled again, because of what was found.
tfvk_status first_use_check(gpu *device, const target *t, const schedule *s, bool *outdated,
                            tfvk_error *err);
