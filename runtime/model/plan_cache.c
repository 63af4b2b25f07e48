#include "model/plan_cache.h"

#include "base/numbers.h"

#include <stdlib.h>

static bool are_same(const plan_options *a, const plan_options *b)
{
    return memcmp(&a->shape, &b->shape, sizeof a->shape) == 0 && a->gradients == b->gradients &&
           a->accumulates == b->accumulates && a->logits == b->logits && a->scores == b->scores &&
           a->output == b->output && a->watch == b->watch && a->cache == b->cache &&
           a->held == b->held && a->replays == b->replays;
}

static void discard(batch_plan *p)
{
    batch_plan_destroy(p);
    free(p);
}

static void forget_plans(plan_cache *cache)
{
    while (cache->count)
        discard(cache->plans[--cache->count]);
}

static tfvk_status build(plan_cache *cache, plan_options options, batch_plan *p, tfvk_error *err)
{
    gpu *device = cache->model->device;
    TRY(batch_plan_prepare(cache->model, options, cache->shared.bytes, p, err));
    const bool fits = workspace_holds(&cache->shared, &p->plan.schedule);
    if (!fits || cache->count == MAX_CACHED_PLANS)
        forget_plans(cache);
    if (!fits)
        TRY(workspace_grow(&cache->shared, device, &p->plan.schedule, err));
    return plan_build_in(&p->plan, device, &cache->shared, err);
}

tfvk_status plan_cache_get(plan_cache *cache, plan_options options, batch_plan **out,
                           tfvk_error *err)
{
    for (size_t i = 0; i < cache->count; i++)
        if (are_same(&(*out = cache->plans[i])->options, &options))
            return TFVK_OK;
    batch_plan *p = malloc(sizeof *p);
    if (!p)
        return FAIL_MEMORY(err);
    const tfvk_status status = build(cache, options, p, err);
    if (status == TFVK_OK)
        *out = cache->plans[cache->count++] = p;
    else
        discard(p);
    return status;
}

tfvk_status plan_cache_submit(plan_cache *cache, plan_options options, const token_batch *b,
                              step_options step, batch_plan **out, tfvk_error *err)
{
    options.shape = b->shape;
    TRY(plan_cache_get(cache, options, out, err));
    return batch_plan_submit(*out, b, step, err);
}

void plan_cache_clear(plan_cache *cache)
{
    forget_plans(cache);
    workspace_free(&cache->shared);
}

uint32_t bucket_length(uint32_t length, uint32_t most)
{
    uint32_t grain = 8;
    while (8 * (uint64_t)grain < length)
        grain *= 2;
    return MIN(ROUND_UP(length, grain), most);
}

uint32_t fine_bucket_length(uint32_t length, uint32_t most)
{
    uint32_t grain = 2;
    while (32 * (uint64_t)grain < length)
        grain *= 2;
    return MIN(ROUND_UP(length, grain), most);
}
