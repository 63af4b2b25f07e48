// Giving a model of any block a certain number of parameters.
#pragma once

#include "model/blueprint.h"

typedef uint64_t (*parameter_count)(const blueprint *b);
uint64_t all_parameters(const blueprint *b);
uint64_t layer_parameters(const blueprint *b); // But for tables that are looked up.

// Within 1%. It changes d_ff, and d_model too if d_ff alone would have to change fourfold. Free
// the result whether or not this succeeds.
tfvk_status blueprint_of_size(const blueprint *from, parameter_count count, uint64_t parameters,
                              blueprint *out, tfvk_error *err);
