// The command line: what a command accepts, and what it was given.
#pragma once

#include "train/ranks.h"

#include <stdint.h>
#include <stdio.h>

typedef struct flag {
    const char *name;  // Without the dashes.
    const char *value; // For help; NULL if it takes none.
    const char *help;
} flag;

typedef struct flag_group {
    const char *title;
    const flag *flags; // Ending with one that has no name. NULL stands for the model's settings.
} flag_group;

typedef struct argument {
    const char *name, *value;
} argument;

typedef struct arguments {
    const struct command *command;
    LIST(argument) given; // In order.
    LIST(const char *) operands;
    const mpi_world *ranks; // NULL unless mpirun started several, and the command joins them.
    arena memory;
} arguments;

typedef struct command {
    const char *name;
    const char *summary;
    const char *example;
    flag_group groups[8];
    tfvk_status (*run)(const arguments *args, tfvk_error *err);
    const char *operands; // For help: "FILE", or "FILE..." for one or more. NULL if it takes none.
    bool uses_mpi;
} command;

// argv[0] is the command's name. Every command takes --json and --help.
tfvk_status arguments_parse(const command *c, int argc, char **argv, arguments *out,
                            tfvk_error *err);

// From NULL: a command's groups, then the general one, then NULL.
const flag_group *next_group(const command *c, const flag_group *group);
const flag *flags_of(const flag_group *group);

// The last value given, "" for a flag that takes none, or NULL.
const char *argument_text(const arguments *args, const char *name);

// These leave *value alone if the flag was not given.
tfvk_status argument_integer(const arguments *args, const char *name, int64_t min, int64_t max,
                             uint64_t *value, tfvk_error *err);
tfvk_status argument_number(const arguments *args, const char *name, double min, double max,
                            double *value, tfvk_error *err);
tfvk_status argument_choice(const arguments *args, const char *name, const char *choices,
                            uint32_t *value, tfvk_error *err);

// Fails now, and not after long work, if the flag names a file that cannot be written.
tfvk_status argument_output(const arguments *args, const char *name, tfvk_error *err);
tfvk_status refuse_together(const arguments *args, const char *first, const char *second,
                            tfvk_error *err);
tfvk_status require_flag(const arguments *args, const char *name, tfvk_error *err);

// The flags that were given, but for those in a list with bars between.
json_t *arguments_json(const arguments *args, const char *left_out);
