#pragma once

#include "model/plan_cache.h"

// Runs a batch again after a step diverged, and appends to the error where the first value that is
// not finite lies. False if all are finite.
bool diagnose(plan_cache *plans, const token_batch *b, step_options step, tfvk_error *err);
