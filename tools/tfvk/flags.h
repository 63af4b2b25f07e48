// The command line, against a command as tfvk_command_list describes it.
#pragma once

#include "values.h"

#include <tfvk/tfvk.h>

typedef struct command_line {
    tfvk_argument *arguments; // For the library. The caller frees them.
    size_t count;
    bool json, help, csv, tensors; // These only change what is printed.
} command_line;

// Adds the flags of printing to each command's groups.
void add_output_flags(json_t *commands);

// argv[0] is the command's name.
tfvk_status parse_flags(const json_t *command, int argc, char **argv, command_line *out,
                        tfvk_error *err);

const char *flag_value(const command_line *line, const char *name); // The last given, or NULL.

#define EACH_FLAG(flag, command)                                                                   \
    EACH_ITEM (flag##_group, json_object_get(command, "groups"))                                   \
        EACH_ITEM (flag, json_object_get(flag##_group, "options"))

#define FAIL(err, code, ...)                                                                       \
    (snprintf((err)->message, sizeof(err)->message, __VA_ARGS__), (err)->status = (code))
