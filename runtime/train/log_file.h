// DIR/log.jsonl: a line of JSON for each step and validation. Holding it locks the run's folder.
#pragma once

#include "io/json.h"

// Zero is a closed log, which takes lines and keeps none.
typedef struct log_file {
    FILE *stream;
    FILE *events; // The same numbers for TensorBoard.
    path name;
} log_file;

// Fails if another process has it. Close it whether or not this succeeds.
tfvk_status log_open(const char *folder, log_file *out, tfvk_error *err);
void log_close(log_file *log);

// Drops the lines of steps that were lost with their process, and starts the events from the rest.
tfvk_status log_cut(log_file *log, uint64_t size, tfvk_error *err);

// Takes over the scores, which go into the events alone.
tfvk_status log_scores(log_file *log, uint64_t step, const char *group, json_t *scores,
                       tfvk_error *err);

// Takes over the line, and gives the log's size.
tfvk_status log_append(log_file *log, json_t *line, uint64_t *size, tfvk_error *err);

// A folder's log so far, as {"steps": [...], "validations": [...]}. Of a long one, the steps are
// thinned out. The caller releases it.
tfvk_status log_read(const char *folder, json_t **out, tfvk_error *err);
