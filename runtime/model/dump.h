// Given tokens in, and everything that one pass computes out: for checking against other code.
#pragma once

#include "model/pass.h"

// Windows [batch, length + 1], as pass_submit takes them.
typedef struct token_batch {
    uint32_t batch, length;
    uint32_t *windows;
} token_batch;

// From the tensor `tokens` of a safetensors file.
tfvk_status token_batch_read(const char *file, const tfvk_settings *settings, arena *memory,
                             token_batch *out, tfvk_error *err);

// After a pass that keeps its logits: writes `logits`, `loss` and, if it has them, `grad.NAME`.
tfvk_status dump_pass(const pass *p, const char *file, tfvk_error *err);
