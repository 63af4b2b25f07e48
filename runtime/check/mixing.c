// Checks of which tokens a token's result depends on.
#include "base/numbers.h"
#include "check/subject.h"

#include "generate/decoder.h"
#include <math.h>

// The first tokens of one row.
typedef struct region {
    uint32_t row, count;
} region;

// Whether it has a value for each token of the batch, which can be found again in another.
static bool is_by_token(const sighting *s, batch_shape shape)
{
    return s->shape.rank >= 3 && s->shape.dims[0] == shape.rows &&
           s->shape.dims[1] == shape.length && !s->on_source;
}

// The first value that differs between a region of the subject's batch and the same tokens in
// another batch, where they are in `other_row`; or NULL.
static const sighting *first_difference(const subject *t, const sightings *own, region r,
                                        const sightings *other, batch_shape other_shape,
                                        uint32_t other_row)
{
    for (size_t i = 0; i < own->count; i++) {
        // A block may record other operations for another shape, but the logits always come last.
        const bool last = i + 1 == own->count;
        const sighting *a = &own->items[i],
                       *b = &other->items[own->count == other->count ? i : other->count - 1];
        if ((!last && own->count != other->count) || !is_by_token(a, t->tokens.shape) ||
            !is_by_token(b, other_shape))
            continue;
        const size_t width = shape_elements(a->shape) / a->shape.dims[0] / a->shape.dims[1];
        if (width != shape_elements(b->shape) / b->shape.dims[0] / b->shape.dims[1])
            continue;
        const float *wanted = a->values + (size_t)r.row * a->shape.dims[1] * width;
        const float *got = b->values + (size_t)other_row * b->shape.dims[1] * width;
        const double scale = largest_of(wanted, r.count * width);
        // What is not finite is a fault of another kind.
        for (size_t k = 0; k < r.count * width; k++)
            if (isfinite(wanted[k]) && isfinite(scale) && !is_close(t, got[k], wanted[k], scale))
                return a;
    }
    return NULL;
}

// Compares a region with what it gives when all other tokens change, or with `only_its_row` the
// rest of its row alone. `culprit` is left empty if nothing differs.
static tfvk_status find_leak(subject *t, const sightings *before, region r, bool only_its_row,
                             path *culprit, tfvk_error *err)
{
    const batch_shape shape = t->tokens.shape;
    token_batch changed = t->tokens;
    const size_t count = (size_t)shape.rows * shape.length;
    if (!(changed.ids = ARENA_NEW(&t->memory, uint32_t, count)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        const bool changes =
            i / shape.length == r.row ? i % shape.length >= r.count : !only_its_row;
        changed.ids[i] = (t->tokens.ids[i] + changes) % t->settings->vocab;
    }

    // There are many such runs, so what each sees is freed at once.
    const arena lasting = t->memory;
    t->memory = (arena){0};
    sightings after;
    const tfvk_status status = observe(t, &changed, false, 0, &after, err);
    const sighting *leak =
        status == TFVK_OK ? first_difference(t, before, r, &after, shape, r.row) : NULL;
    *culprit = path_format("%s", leak ? leak->title : "");
    arena_free(&t->memory);
    t->memory = lasting;
    return status;
}

static tfvk_status try_cuts(subject *t, uint32_t every_cut_up_to, uint32_t later_cuts,
                            tfvk_error *err)
{
    const uint32_t length = t->tokens.shape.length, later_step = (length / later_cuts) | 1;
    sightings before;
    TRY(observe(t, &t->tokens, false, 0, &before, err));
    for (uint32_t count = 1; count < length;
         count = count < every_cut_up_to ? count + 1
                                         : MAX(MIN(count + later_step, length - 1), count + 1)) {
        path culprit;
        TRY(find_leak(t, &before, (region){.row = 1, .count = count}, true, &culprit, err));
        if (*culprit.text)
            return FAIL(err, TFVK_ERR_RESULT,
                        "%s: the first %u tokens' results change with later tokens, in a row of %u",
                        culprit.text, count, length);
    }
    return TFVK_OK;
}

// A block may record other calls at another length.
tfvk_status check_causal(subject *t, tfvk_error *err)
{
    tfvk_status status = try_cuts(t, 160, 64, err);
    t->sees_only_logits = true;
    for (size_t i = 0; status == TFVK_OK && i < t->job->other_count; i++)
        if (t->job->other_lengths[i] != t->job->length &&
            (status = draw_tokens(t, t->job->other_lengths[i], err)) == TFVK_OK)
            status = try_cuts(t, 3, 6, err);
    t->sees_only_logits = false;
    return status;
}

tfvk_status check_rows(subject *t, tfvk_error *err)
{
    sightings before;
    TRY(observe(t, &t->tokens, false, 0, &before, err));
    for (uint32_t row = 0; row < MIN(t->tokens.shape.rows, 4); row++) {
        path culprit;
        TRY(find_leak(t, &before, (region){.row = row, .count = t->tokens.shape.length}, false,
                      &culprit, err));
        if (*culprit.text)
            return FAIL(err, TFVK_ERR_RESULT, "%s: row %u changes with the other rows",
                        culprit.text, row);
    }
    return TFVK_OK;
}

tfvk_status check_padding(subject *t, tfvk_error *err)
{
    const token_batch *b = &t->tokens;
    const batch_shape shape = {.rows = 1,
                               .length = DIV_UP(b->shape.length, 3),
                               .source_length = DIV_UP(b->shape.source_length, 2)};
    token_batch alone;
    TRY(batch_create(&t->memory, shape, &alone, err));
    batch_set_row(&alone, 0, b->ids + b->shape.length, NULL, shape.length);
    batch_set_source(&alone, 0, b->source_ids + b->shape.source_length, shape.source_length);
    b->lengths[1] = shape.length;
    b->source_lengths[1] = shape.source_length;

    sightings padded, bare;
    TRY(observe(t, b, false, 0, &padded, err));
    TRY(observe(t, &alone, false, 0, &bare, err));
    const sighting *leak =
        first_difference(t, &padded, (region){.row = 1, .count = shape.length}, &bare, shape, 0);
    return leak ? FAIL(err, TFVK_ERR_RESULT,
                       "%s: a row of %u tokens gives other results when it is padded to %u in a "
                       "batch",
                       leak->title, shape.length, b->shape.length)
                : TFVK_OK;
}

// Feeds a prompt at once, and the rest a token at a time.
static tfvk_status compare_decoding(subject *t, decoder *d, const float *wanted, uint32_t prompt,
                                    tfvk_error *err)
{
    const token_batch *b = &t->tokens;
    const size_t rows = b->shape.rows, length = b->shape.length, vocab = t->settings->vocab;
    uint32_t *ids = ARENA_NEW(&t->memory, uint32_t, (rows * length));
    float *got = ARENA_NEW(&t->memory, float, (rows * vocab));
    if (!ids || !got)
        return FAIL_MEMORY(err);
    const double scale = largest_of(wanted, rows * length * vocab);
    d->position = 0;
    for (uint32_t count = prompt; d->position < length; count = 1) {
        for (size_t row = 0; row < rows; row++)
            memcpy(ids + row * count, b->ids + row * length + d->position, count * sizeof *ids);
        TRY(decoder_feed(d, ids, count, got, err));
        for (size_t i = 0; i < rows * vocab; i++)
            if (!is_close(t, got[i],
                          wanted[(i / vocab * length + d->position - 1) * vocab + i % vocab],
                          scale))
                return FAIL(err, TFVK_ERR_RESULT, "the logits of token %u differ", d->position - 1);
    }
    return TFVK_OK;
}

static void name_suspects(subject *t, tfvk_error *err)
{
    const batch_plan *p = watched_plan(t);
    if (!p)
        return;
    LIST_EACH (each, p->probes)
        if (each->scope.custom &&
            !strstr(err->message, text_format("operation %s", each->scope.custom).text))
            error_append(err, "; see operation %s", each->scope.custom);
    error_append(err, ". What mixes tokens must be attention or set TFVK_MIXES_TOKENS, and a "
                      "history is read from tfvk_position()");
}

tfvk_status check_decoding(subject *t, tfvk_error *err)
{
    const token_batch *b = &t->tokens;
    sightings whole;
    TRY(observe(t, b, false, 0, &whole, err));
    const float *logits = whole.items[whole.count - 1].values;
    decoder d;
    tfvk_status status = decoder_create(&t->model, b->shape, &d, err);
    for (uint32_t row = 0; status == TFVK_OK && row < b->shape.rows; row++)
        batch_set_source(&d.seen, row, b->source_ids + (size_t)row * b->shape.source_length,
                         b->shape.source_length);
    if (status == TFVK_OK)
        status = compare_decoding(t, &d, logits, 1, err);
    if (status == TFVK_OK)
        status = compare_decoding(t, &d, logits, DIV_UP(2 * b->shape.length, 3), err);
    decoder_destroy(&d);
    if (status == TFVK_ERR_RESULT)
        name_suspects(t, err);
    return status;
}
