// The models of a request that start from saved weights, and what it freezes and adapts.
#pragma once

#include "job/model_specs.h"

// For --model and a resumed run, or else for --weights and each of its blocks.
tfvk_status add_pretrained(const request *req, const model_defaults *defaults, model_specs *set,
                           tfvk_error *err);

// Changes what the request gives.
tfvk_status parse_adaptation(const request *req, adaptation *a, tfvk_error *err);
// Refuses a pattern that matches nothing, and an option with nothing to act on.
tfvk_status check_adaptation(const request *req, const blueprint *b, tfvk_error *err);
