// A model's plans for many shapes. They run one at a time, so they share one working memory, as
// large as the largest needs.
#pragma once

#include "model/batch_plan.h"

enum { MAX_CACHED_PLANS = 128 };

// Set the model, and leave the rest zero.
typedef struct plan_cache {
    const model *model;
    batch_plan *plans[MAX_CACHED_PLANS];
    size_t count;
    workspace shared;
} plan_cache;

// The plan, and what it has kept, are good until the next call.
tfvk_status plan_cache_get(plan_cache *cache, plan_options options, batch_plan **out,
                           tfvk_error *err);

// Queues a run of the plan that suits the batch's shape.
tfvk_status plan_cache_submit(plan_cache *cache, plan_options options, const token_batch *b,
                              step_options step, batch_plan **out, tfvk_error *err);

void plan_cache_clear(plan_cache *cache);

// Rounds a length up, by a quarter at most when it is long, so that a few plans serve all lengths.
uint32_t bucket_length(uint32_t length, uint32_t most);
uint32_t fine_bucket_length(uint32_t length, uint32_t most); // By a sixteenth at most.
