// Runs a command of the library, and shows how it goes and what it gives.
#pragma once

#include "command.h"
#include "flags.h"

tfvk_status run_and_show(const char *command, const command_line *line, extensions added,
                         tfvk_error *err);
