// How a comparison's losses fall with compute.
#pragma once

#include "io/json.h"

enum { FEWEST_FITTED_SIZES = 3 };

// Fits loss = a * flops^b to each block's results. The last result of a block gets `fit`, with its
// `sizes`, and if those are enough its `exponent`. A rival's also gets `compute_ratio`: how many
// times its compute the baseline would need, by the fits, to reach its loss at its largest size.
void fit_scaling(json_t *results);
