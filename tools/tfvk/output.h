// What commands print, other than tables.
#pragma once

#include "arguments.h"
#include "io/json.h"
#include "profile/statistics.h"

// One line on standard error: "tfvk: warning: ...".
PRINTF_LIKE(2) void complain(const char *severity, const char *format, ...);

// Text from a file or a plugin, with nothing in it that a terminal would act on.
void print_plain(FILE *stream, const char *text);

void print_line(const char *title, const char *text); // The title in a column of its own.

enum { RESULTS_FORMAT_VERSION = 1 };

// Sets KEY, and KEY_interval to a pair.
void set_estimate(json_t *object, const char *key, estimate e);

bool wants_json(const arguments *args);

// Puts results, which it takes over, in the object that every command prints.
json_t *results_json(const arguments *args, json_t *results);

// Ends a command: prints the results, which it takes over, if all went well and JSON was asked for.
tfvk_status finish_results(const arguments *args, tfvk_status status, json_t *results,
                           tfvk_error *err);

// A bar on standard error, if that is a terminal. Clear it before printing anything else.
void progress_show(double share_done, double seconds_left, const char *status);
void progress_estimate(double share_done, const char *status); // Times from the last share of 0.
void progress_clear(void);
