// Giving a model of any block a certain number of parameters.
#pragma once

#include "model/blueprint.h"

// Within 1%. It changes d_ff, and d_model too if d_ff alone would have to change fourfold. Free
// the result whether or not this succeeds.
tfvk_status blueprint_of_size(const blueprint *from, uint64_t parameters, blueprint *out,
                              tfvk_error *err);
