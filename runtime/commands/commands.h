// The commands, each in a file of its own name.
#pragma once

#include "config/request.h"

extern const command run_command, bench_command, report_command, new_command, check_command,
    train_command, sweep_command, compare_command, eval_command, export_command, generate_command,
    fill_command, tokenize_command, prepare_command, params_command, blocks_command,
    devices_command, tune_command, kernels_command;

tfvk_status command_named(const char *name, const command **out, tfvk_error *err);
json_t *commands_json(void); // What tfvk_command_list gives.
json_t *result_keys_json(const command *c);
