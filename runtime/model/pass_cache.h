// A model's passes for many shapes. They run one at a time, so they share one working memory, as
// large as the largest needs.
#pragma once

#include "model/pass.h"

enum { MAX_CACHED_PASSES = 48 };

// Set the model, and leave the rest zero.
typedef struct pass_cache {
    const model *model;
    pass *passes[MAX_CACHED_PASSES];
    size_t count;
    workspace shared;
} pass_cache;

// The pass, and what it has kept, are good until the next call.
tfvk_status pass_cache_get(pass_cache *cache, pass_options options, pass **out, tfvk_error *err);

// Queues a run of the pass that suits the batch's shape.
tfvk_status pass_cache_submit(pass_cache *cache, pass_options options, const token_batch *b,
                              step_options step, pass **out, tfvk_error *err);

void pass_cache_clear(pass_cache *cache);

// Rounds a length up, by a quarter at most when it is long, so that a few passes serve all lengths.
uint32_t bucket_length(uint32_t length, uint32_t most);
