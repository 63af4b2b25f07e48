// Where a layer's tokens are in their sequence, and what decoding keeps of those before them.
#include "blocks/recorder.h"

#include "base/numbers.h"

uint32_t position_count(const recorder *r)
{
    return is_decoding(r) ? r->cache->capacity : r->tokens.length;
}

tensor *record_at_positions(recorder *r, tensor *table)
{
    const stack_tokens *own = &r->tokens;
    if (!is_decoding(r))
        return op_slice(r->graph, table, ALONG_ROWS, 0, own->length);
    return op_embedding(r->graph, table, own->positions, own->positions, 1, own->length);
}

tensor *record_token_facts(recorder *r, token_fact fact)
{
    return op_token_facts(r->graph, fact, r->tokens.ids, r->tokens.batch, r->tokens.length);
}

tensor *record_token_shares(recorder *r)
{
    tensor *real = record_token_facts(r, TOKEN_IS_REAL);
    return op_map(r->graph, "div", real, op_sum_to(r->graph, real, NULL, TFVK_SHAPE(1)), NULL);
}

// A step writes all its new tokens before it reads any, so a ring needs room for those too.
static uint32_t rows_to_keep(const recorder *r, recent_tokens which)
{
    const uint64_t needed = (uint64_t)which.pinned + which.span + MAX_NEW_TOKENS;
    return (uint32_t)MIN(which.span ? needed : UINT32_MAX, r->cache->capacity);
}

bool recent_tokens_wrap(const recorder *r, recent_tokens which)
{
    return is_decoding(r) && rows_to_keep(r, which) < r->cache->capacity;
}

tensor *peek_recent(recorder *r, const tensor *like, recent_tokens which)
{
    if (graph_failed(r->graph) || !is_decoding(r))
        return NULL;
    const tfvk_shape kept =
        TFVK_SHAPE(like->shape.dims[0], rows_to_keep(r, which), like->place.cols);
    return kv_cache_tensor(r->cache, r->graph, r->cached, kept, which.format);
}

tensor *record_recent(recorder *r, tensor *x, recent_tokens which)
{
    if (graph_failed(r->graph))
        return NULL;
    if (x->shape.rank != 3)
        return graph_fail(r->graph, "a history is of [batch, length, channels], not %s",
                          shape_text(x->shape).text);
    r->reach = MAX(r->reach, which.pinned + which.span);
    if (!is_decoding(r))
        return x;
    tensor *kept = peek_recent(r, x, which);
    r->cached++;
    return op_append(r->graph, x, kept,
                     (ring){.wraps = recent_tokens_wrap(r, which), .pinned = which.pinned});
}

tensor *record_source_cache(recorder *r, tensor *x, precision format)
{
    if (graph_failed(r->graph) || !is_decoding(r))
        return x;
    tensor *stored = kv_cache_tensor(r->cache, r->graph, r->cached++, x->shape, format);
    return stored && r->stores_source ? op_copy_to(r->graph, x, stored) : stored;
}
