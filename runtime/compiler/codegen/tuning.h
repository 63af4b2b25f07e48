// The tuner's choices on disk: one file for each device and driver, good for one version of tfvk.
#pragma once

#include "compiler/codegen/target.h"
#include "io/json.h"

path tuning_file(const gpu_info *device); // Empty if this user has no cache folder.

json_t *tuning_identity(const gpu_info *device); // The device, its driver and this tfvk.

// A file that is missing, stale or damaged gives no choices, and is no error.
void tuning_load(target *t, arena *memory);
tfvk_status tuning_save(const target *t, tfvk_error *err);

// The choices and the forced variants, as a run keeps them. Adopting replaces the target's own,
// unless they were for another device, driver or version.
json_t *tuning_json(const target *t);
void tuning_adopt(target *t, arena *memory, const json_t *saved);
void tuning_adopt_choices(target *t, arena *memory, const json_t *saved); // What is forced stays.

json_t *method_json(method m);

// Adds a choice, or replaces the one for the same problem.
tfvk_status tuning_set(target *t, arena *memory, const choice *chosen, tfvk_error *err);
