// One token at a time, with what earlier tokens left in a KV cache. For a block whose operations
// cannot use one, each step runs the whole prefix again: slower, and as right.
#pragma once

#include "model/plan_cache.h"

// Zero is an empty decoder. It must stay in place.
typedef struct decoder {
    plan_cache plans;
    kv_cache cache;
    token_batch seen; // Every token so far, in rows of the capacity. Set any source and types.
    token_batch fed;
    uint32_t position;
    arena memory;
} decoder;

// The shape's length is the capacity. Destroy it whether or not this succeeds.
tfvk_status decoder_create(const model *m, batch_shape shape, decoder *out, tfvk_error *err);
void decoder_destroy(decoder *d);

// Takes ids [rows, count] after those so far, and gives the logits [rows, vocab] of what follows.
// Setting the position to 0 starts afresh.
tfvk_status decoder_feed(decoder *d, const uint32_t *ids, uint32_t count, float *logits,
                         tfvk_error *err);

// The plan of a single token, or of the whole prefix where there is no history.
tfvk_status decoder_step_plan(decoder *d, batch_plan **out, tfvk_error *err);

// Only the schedule of its largest step, which needs no device.
tfvk_status decoder_outline(const model *m, batch_shape shape, kv_cache *h, batch_plan *out,
                            tfvk_error *err);

// Refuses as decoder_create would, before time and memory go into making the model.
tfvk_status decoder_foresee(const blueprint *b, const gpu *device, const target *t, model_use use,
                            batch_shape shape, tfvk_error *err);
