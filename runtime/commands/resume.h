// `train --resume`: the saved run supplies the options that are not given, and the others must
// agree.
#pragma once

#include "commands/request.h"
#include "io/json.h"

// Makes the request that continues the run in `last`. A saved run can never name a plugin's path.
tfvk_status resume_request(const request *typed, const char *last, json_t *recipe, request *out,
                           tfvk_error *err);

// Fails on a difference that would make it another run. Its length may change.
tfvk_status check_same_run(json_t *saved_recipe, json_t *recipe, tfvk_error *err);

// Adds the options that chose the model, so that typing them again can be told from changing them.
void add_model_options(const request *req, json_t *recipe);
