#pragma once

#include <tfvk/plugin.h>

// alpha v + beta attended - gamma C v, where row t of C v is the mean of v over the tokens that t
// sees. `weights` is [3 * heads]: every head's alpha, then beta, then gamma.
tfvk_tensor shape_attention(tfvk_rec *rec, tfvk_tensor v, tfvk_tensor attended,
                            tfvk_tensor weights);
