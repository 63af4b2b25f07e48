#include "model/pass_cache.h"

#include "base/numbers.h"

#include <stdlib.h>

static bool are_same(const pass_options *a, const pass_options *b)
{
    return memcmp(&a->shape, &b->shape, sizeof a->shape) == 0 && a->gradients == b->gradients &&
           a->accumulates == b->accumulates && a->logits == b->logits && a->scores == b->scores &&
           a->end == b->end && a->watch == b->watch && a->history == b->history;
}

static void discard(pass *p)
{
    pass_destroy(p);
    free(p);
}

static void forget_passes(pass_cache *cache)
{
    while (cache->count)
        discard(cache->passes[--cache->count]);
}

static tfvk_status build(pass_cache *cache, pass_options options, pass *p, tfvk_error *err)
{
    gpu *device = cache->model->device;
    TRY(pass_prepare(cache->model, options, cache->shared.bytes, p, err));
    const bool fits = workspace_holds(&cache->shared, &p->plan.schedule);
    if (!fits || cache->count == MAX_CACHED_PASSES)
        forget_passes(cache);
    if (!fits)
        TRY(workspace_grow(&cache->shared, device, &p->plan.schedule, err));
    return plan_build_in(&p->plan, device, &cache->shared, err);
}

tfvk_status pass_cache_get(pass_cache *cache, pass_options options, pass **out, tfvk_error *err)
{
    for (size_t i = 0; i < cache->count; i++)
        if (are_same(&(*out = cache->passes[i])->options, &options))
            return TFVK_OK;
    pass *p = malloc(sizeof *p);
    if (!p)
        return FAIL_MEMORY(err);
    const tfvk_status status = build(cache, options, p, err);
    if (status == TFVK_OK)
        *out = cache->passes[cache->count++] = p;
    else
        discard(p);
    return status;
}

tfvk_status pass_cache_submit(pass_cache *cache, pass_options options, const token_batch *b,
                              step_options step, pass **out, tfvk_error *err)
{
    options.shape = b->shape;
    TRY(pass_cache_get(cache, options, out, err));
    return pass_submit(*out, b, step, err);
}

void pass_cache_clear(pass_cache *cache)
{
    forget_passes(cache);
    workspace_free(&cache->shared);
}

uint32_t bucket_length(uint32_t length, uint32_t most)
{
    uint32_t grain = 8;
    while (8 * (uint64_t)grain < length)
        grain *= 2;
    return MIN(ROUND_UP(length, grain), most);
}
