// A call of a command: what the command accepts, and what it was given.
#pragma once

#include "base/listener.h"
#include "distributed/ranks.h"

// Flags, help, the manual, completion and Python's keywords all come from these.
typedef struct option {
    const char *name;  // With dashes between its words.
    const char *value; // What it takes, such as N, X, FILE or a|b; NULL if nothing.
    const char *help;
    bool repeats;      // Each use counts. Otherwise a second value is refused.
    const char *usual; // Optional: its default, which the help then ends with.
} option;

typedef struct option_group {
    const char *title;
    const option *options; // Up to one with no name; or NULL.
    uint32_t places; // The run's options that follow those. With neither, it has the settings.
} option_group;

typedef struct request request;

typedef struct command {
    const char *name;
    const char *summary;
    const char *example;
    option_group groups[11];
    tfvk_status (*run)(request *req, tfvk_error *err);
    const char *operands; // "FILE", or "FILE..." for one or more. NULL if it takes none.
    bool uses_mpi;
} command;

typedef tfvk_argument argument;

struct request {
    const command *command;
    LIST(argument) given; // In order. The value of an option that takes none is "".
    size_t typed_count;   // The rest are the preset's.
    LIST(const char *) operands;
    const mpi_world *ranks; // NULL unless mpirun started several, and the command uses them.
    listener *listener;
    tfvk_loader loader;
    tfvk_renderer renderer;
    bool as_text; // TFVK_COMMAND_AS_TEXT

    json_t *results;    // An array, which the command fills.
    json_t *provenance; // Optional: keys that stand beside them. The request owns it.
    bool results_stand; // They are given to the caller even if the command now fails.
    arena memory;
};

// A group's options from 0, until this is false. `name` is room for the option's name.
bool option_at(const option_group *group, size_t index, label *name, option *out);

// Refuses an option that the request's command does not have.
tfvk_status request_take_arguments(request *req, const tfvk_argument *arguments, size_t count,
                                   tfvk_error *err);

// The last value given, or NULL.
const char *option_text(const request *req, const char *name);
tfvk_status option_texts(const request *req, const char *name, arena *memory, name_list *out,
                         tfvk_error *err); // All.

// These leave *value alone if the option was not given.
tfvk_status option_integer(const request *req, const char *name, int64_t min, int64_t max,
                           uint64_t *value, tfvk_error *err);
tfvk_status option_number(const request *req, const char *name, double min, double max,
                          double *value, tfvk_error *err);
tfvk_status option_choice(const request *req, const char *name, const char *choices,
                          uint32_t *value, tfvk_error *err);

// Fails now, and not after long work, if the option names a file that cannot be written.
tfvk_status option_output(const request *req, const char *name, tfvk_error *err);
tfvk_status refuse_together(const request *req, const char *first, const char *second,
                            tfvk_error *err);
tfvk_status require_option(const request *req, const char *name, tfvk_error *err);

// The options that were given, but for those in a list with bars between.
json_t *options_json(const request *req, const char *left_out);
