// A run's numbers, as TensorBoard reads them.
#pragma once

#include "base/file.h"
#include "io/json.h"

// In place of any earlier one in the folder. Close the stream whether or not this succeeds.
tfvk_status event_file_create(const char *folder, FILE **out, tfvk_error *err);

// Each number of the object, and of its layers, under "group/key". False if a write fails.
bool event_file_append(FILE *stream, uint64_t step, const char *group, json_t *numbers);
