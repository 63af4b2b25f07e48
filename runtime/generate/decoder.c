#include "generate/decoder.h"

#include "base/numbers.h"

static batch_shape with_length(const decoder *d, uint32_t length)
{
    return (batch_shape){
        .rows = d->seen.shape.rows, .length = length, .source_length = d->seen.shape.source_length};
}

static plan_options options_for(decoder *d, batch_output output, uint32_t length)
{
    if (d->cache.incomplete)
        return (plan_options){.shape = with_length(d, bucket_length(length, d->cache.capacity)),
                              .output = TO_LOGITS};
    return (plan_options){.shape = with_length(d, length), .output = output, .cache = &d->cache};
}

static tfvk_status check_task(const model *m, tfvk_error *err)
{
    if (is_encoder(&m->blueprint->settings))
        return FAIL_INPUT(err,
                          "a masked model sees both ways, so it cannot decode; try `tfvk fill`");
    return TFVK_OK;
}

static plan_options one_token(batch_shape shape, kv_cache *h)
{
    return (plan_options){
        .shape = {.rows = shape.rows, .length = 1, .source_length = shape.source_length},
        .output = TO_LOGITS,
        .cache = h};
}

tfvk_status decoder_outline(const model *m, batch_shape shape, kv_cache *h, batch_plan *out,
                            tfvk_error *err)
{
    *out = (batch_plan){0};
    TRY(check_task(m, err));
    TRY(batch_plan_outline(m, one_token(shape, h), out, err));
    if (!h->incomplete)
        return TFVK_OK;
    batch_plan_destroy(out);
    return batch_plan_outline(m, (plan_options){.shape = shape, .output = TO_LOGITS}, out, err);
}

tfvk_status decoder_foresee(const blueprint *b, const gpu *device, const target *t, model_use use,
                            batch_shape shape, tfvk_error *err)
{
    kv_cache h = {.capacity = shape.length};
    const tfvk_status status =
        is_encoder(&b->settings) ? TFVK_OK
                                 : batch_plan_foresee(b, device, t, use, one_token(shape, &h), err);
    kv_cache_free(&h);
    return status;
}

tfvk_status decoder_create(const model *m, batch_shape shape, decoder *out, tfvk_error *err)
{
    *out =
        (decoder){.plans = {.model = m}, .cache = {.device = m->device, .capacity = shape.length}};
    TRY(check_task(m, err));
    batch_plan *first;
    TRY(plan_cache_get(&out->plans, one_token(shape, &out->cache), &first, err));
    TRY(batch_create(&out->memory, shape, &out->seen, err));
    TRY(batch_create(&out->memory, shape, &out->fed, err));
    out->fed.source_ids = out->seen.source_ids;
    out->fed.source_lengths = out->seen.source_lengths;
    return TFVK_OK;
}

void decoder_destroy(decoder *d)
{
    plan_cache_clear(&d->plans);
    kv_cache_free(&d->cache);
    arena_free(&d->memory);
    *d = (decoder){0};
}

static tfvk_status submit(decoder *d, plan_options options, uint32_t first, uint32_t count,
                          batch_plan **out, tfvk_error *err)
{
    d->fed.shape = options.shape;
    for (uint32_t row = 0; row < options.shape.rows; row++) {
        const size_t at = (size_t)row * d->cache.capacity + first;
        batch_set_row(&d->fed, row, d->seen.ids + at, NULL, count);
        batch_set_types(&d->fed, row, d->seen.types + at, count);
    }
    return plan_cache_submit(&d->plans, options, &d->fed, (step_options){.position = first}, out,
                             err);
}

// A state can take a token only once, so the chunks stop before the last. A source comes in with
// the first chunk, which may then have token 0 twice: position 0 starts every state afresh.
static tfvk_status run_with_cache(decoder *d, uint32_t first, batch_plan **last, tfvk_error *err)
{
    const uint32_t chunk = MIN(MAX_NEW_TOKENS, d->cache.capacity);
    const uint32_t end = MAX(d->position - 1, d->seen.shape.source_length ? 1 : 0);
    for (; first < end; first += chunk)
        TRY(submit(d, options_for(d, TO_CACHE, chunk), first, MIN(chunk, end - first), last, err));
    return submit(d, options_for(d, TO_LOGITS, 1), d->position - 1, 1, last, err);
}

tfvk_status decoder_feed(decoder *d, const uint32_t *ids, uint32_t count, float *logits,
                         tfvk_error *err)
{
    const uint32_t rows = d->seen.shape.rows, capacity = d->cache.capacity, first = d->position;
    if (count == 0 || count > capacity - first)
        return FAIL_INPUT(err, "%u tokens after %u do not suit a decoder for %u", count, first,
                          capacity);
    for (size_t row = 0; row < rows; row++)
        memcpy(d->seen.ids + row * capacity + first, ids + row * count, count * sizeof *ids);
    d->position += count;

    batch_plan *p;
    if (!d->cache.incomplete) {
        TRY(run_with_cache(d, first, &p, err));
        return plan_read(&p->plan, p->logits, logits, err);
    }
    TRY(submit(d, options_for(d, TO_LOGITS, d->position), 0, d->position, &p, err));
    for (uint32_t row = 0; row < rows; row++)
        TRY(plan_read_row(&p->plan, p->logits, row * p->options.shape.length + d->position - 1,
                          logits + (size_t)row * p->logits->place.cols, err));
    return TFVK_OK;
}

tfvk_status decoder_step_plan(decoder *d, batch_plan **out, tfvk_error *err)
{
    return plan_cache_get(&d->plans,
                          options_for(d, TO_LOGITS, d->cache.incomplete ? MAX(d->position, 1) : 1),
                          out, err);
}
