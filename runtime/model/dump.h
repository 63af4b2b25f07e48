// Given tokens in, and everything that the model computes out: for checking against other code.
#pragma once

#include "model/batch_plan.h"

// From a safetensors file. `tokens` is [batch, length + 1], inputs and then targets; or, beside
// `targets`, [batch, length]. It may also have `lengths`, `types`, `source` and `source_lengths`.
tfvk_status token_batch_read(const char *file, const tfvk_settings *settings, arena *memory,
                             token_batch *out, tfvk_error *err);

// After running a plan that keeps its logits: writes `logits`, `loss` and, if it has them,
// `grad.NAME`.
tfvk_status dump_results(batch_plan *p, const token_batch *tokens, step_options step,
                         const char *file, tfvk_error *err);
