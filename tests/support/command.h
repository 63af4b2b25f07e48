// Runs the tfvk program as a user would.
#pragma once

#include "io/json.h"
#include "support/test.h"

// Valid until the next command.
typedef struct outcome {
    int status;
    const char *out, *err;
} outcome;

// The arguments go through a shell.
PRINTF_LIKE(1) outcome tfvk(const char *format, ...);

// Adds --json, expects success, and gives the results. Valid until the next call.
PRINTF_LIKE(1) json_t *tfvk_results(const char *format, ...);

// Expects, after any notes, one line on standard error that holds `words`, and nothing on standard
// output.
PRINTF_LIKE(3) void assert_tfvk_fails(int status, const char *words, const char *format, ...);

// Shell words for before the next commands, such as "A=1"; "" for none.
void set_command_environment(const char *assignments);

#define NO_DRIVER "VK_DRIVER_FILES=/nonexistent VK_ICD_FILENAMES=/nonexistent"

// A number by a path of keys and indices: "0.config.d_ff".
double number_at(const json_t *value, const char *steps);
json_t *value_at(const json_t *value, const char *steps);

// --device, if the tests were told to use one.
const char *device_flag(void);
