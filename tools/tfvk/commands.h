// The subcommands, each in a file of its own name.
#pragma once

#include "arguments.h"

extern const command run_command, bench_command, report_command, params_command, blocks_command,
    devices_command, tune_command, kernels_command;
