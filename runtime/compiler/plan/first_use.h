// Finding out on the device itself what it would be rash to assume: that a kernel gives the core
// kernel's results and does not crash, and how much work the device does in a moment. What is found
// is kept in the cache folder, by device and driver.
#pragma once

#include "base/listener.h"
#include "compiler/plan/schedule.h"
#include "io/json.h"

// Must stay in place while a target points to it.
typedef struct first_use {
    device_record record; // First, so that a target's pointer is to this.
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

// Checks the schedule's kernels that have no verdict yet. Sets `outdated` if the graph must be
// scheduled again, because of what was found.
tfvk_status first_use_check(gpu *device, const target *t, const schedule *s, bool *outdated,
                            tfvk_error *err);

// Settles the target's `layouts_differ`, which is false until then.
tfvk_status first_use_probe_layouts(gpu *device, const target *t, tfvk_error *err);

// Does work that compiles or runs a method's kernels. If it fails through their fault, or ends the
// process, the method is left out from then on, and that is no error.
typedef tfvk_status (*trial_work)(void *context, tfvk_error *err);
tfvk_status first_use_try(gpu *device, const target *t, method m, trial_work work, void *context,
                          tfvk_error *err);

const char *first_use_fault(const target *t, method wrong); // Why it was left out.
