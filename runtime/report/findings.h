// The results of any number of files, checked and named for a report.
#pragma once

#include "bench/statistics.h"
#include "io/json.h"

enum { RESULTS_FORMAT_VERSION = 1 };

// One result of `tfvk bench` or `tfvk sweep`. Its other keys are read from `json`, where a missing
// number is NaN.
typedef struct measurement {
    const json_t *json;
    const char *model;    // The block as typed, and the settings that were varied.
    const char *device;   // Short. Results of one device share the pointer.
    const char *card;     // Likewise, whatever its driver.
    const char *workload; // Its name, version and shape.
    const char *mode, *precision;
    bool timed;
    estimate speed, step_seconds;
    const char *config; // With sorted keys, so that equal models have equal text.
} measurement;

typedef LIST(measurement) measurement_list;

// Zero is an empty set.
typedef struct findings {
    json_t *results; // All of them, as they were read.
    measurement_list measurements, sweeps;
    measurement_list
        compared; // Each baseline is followed by the blocks that were judged against it.
    LIST(const json_t *) logs;   // Of runs, each with its `run` and as log_read gives it.
    LIST(const json_t *) counts; // The results of `tfvk params`.
    arena memory;
} findings;

// Takes a result file's content, and keeps a reference to its results.
tfvk_status findings_add(findings *all, const json_t *file, tfvk_error *err);
// The same from its text.
tfvk_status findings_parse(findings *all, bytes content, tfvk_error *err);
tfvk_status findings_name_devices(findings *all, tfvk_error *err); // report_write does this.
void findings_free(findings *all);

// The number at `key`, with the pair at KEY_interval.
estimate estimate_at(const json_t *object, const char *key);

// "heads=8 layers=2", from an object of settings.
path settings_summary(const json_t *settings);

// Whether the speedup at that key is against itself.
bool is_baseline_of(const measurement *m, const char *key);

// Only such results may share a ratio.
bool are_comparable(const measurement *a, const measurement *b);
