// `train --resume`: the saved run supplies the flags that are not given, and the others must agree.
#pragma once

#include "arguments.h"
#include "io/json.h"

// Makes the arguments that continue the run in `last`. A saved run can never name a plugin's path.
tfvk_status resume_arguments(const arguments *typed, const char *last, json_t *recipe,
                             arguments *out, tfvk_error *err);

// Fails on a difference that would make it another run. Its length may change.
tfvk_status check_same_run(json_t *saved_recipe, json_t *recipe, tfvk_error *err);

// Adds the flags that chose the model, so that typing them again can be told from changing them.
void add_model_flags(const arguments *args, json_t *recipe);
