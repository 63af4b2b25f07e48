// Runs a command of the library, and shows how it goes and what it gives.
#pragma once

#include "flags.h"

tfvk_status run_and_show(const char *command, const command_line *line, tfvk_loader loader,
                         tfvk_error *err);
