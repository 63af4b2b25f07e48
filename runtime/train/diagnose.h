#pragma once

#include "model/pass_cache.h"

// Runs a batch again after a step diverged, and appends to the error where the first value that is
// not finite lies. False if all are finite.
bool diagnose(pass_cache *passes, const token_batch *b, step_options step, tfvk_error *err);
