// What each task makes of a dataset's tokens.
#include "base/numbers.h"
#include "data/dataset.h"
#include "model/plan_cache.h"

#include <stdlib.h>

// BERT's shares: of all tokens, and then of the chosen.
#define CHOSEN 0.15
#define MASKED 0.8
#define REPLACED 0.1

// BERT's rows start with [CLS] and end with [SEP].
static uint32_t frame_size(const dataset *d)
{
    return d->roles[ROLE_START] != NO_TOKEN && d->roles[ROLE_END] != NO_TOKEN;
}

size_t window_stride(const dataset *d, uint32_t length)
{
    return length - 2 * frame_size(d);
}

size_t window_count(const dataset *d, const corpus *c, uint32_t length)
{
    return DIV_UP(corpus_size(c) - (d->task != TFVK_TASK_MASKED), window_stride(d, length));
}

static void put_masked(const dataset *d, const uint32_t *text, uint32_t count, rng stream,
                       const token_batch *b, uint32_t row)
{
    const uint32_t frame = frame_size(d);
    uint32_t *ids = b->ids + (size_t)row * b->shape.length,
             *targets = b->targets + (size_t)row * b->shape.length;
    batch_clear_row(b, row);
    b->lengths[row] = count + 2 * frame;
    if (frame) {
        ids[0] = d->roles[ROLE_START];
        ids[count + 1] = d->roles[ROLE_END];
    }
    for (uint32_t t = 0; t < count; t++) {
        ids[frame + t] = text[t];
        if (rng_uniform(&stream) >= CHOSEN)
            continue;
        targets[frame + t] = text[t];
        const double fate = rng_uniform(&stream);
        if (fate < MASKED + REPLACED)
            ids[frame + t] = fate < MASKED
                                 ? d->roles[ROLE_MASK]
                                 : (uint32_t)rng_below(&stream, MIN(d->vocab, d->model.vocab));
    }
}

// An encoder-decoder that is tried on text continues what its encoder read, and a classifier's
// label follows from its first token.
static void put_ids(const dataset *d, const uint32_t *ids, size_t count, rng stream,
                    const token_batch *b, uint32_t row)
{
    batch_set_source(b, row, ids, b->shape.source_length);
    const uint32_t *text = ids + b->shape.source_length;
    const size_t left = count - b->shape.source_length, stride = window_stride(d, b->shape.length);
    if (d->task == TFVK_TASK_MASKED)
        put_masked(d, text, (uint32_t)MIN(left, stride), stream, b, row);
    else
        batch_set_row(b, row, text, text + 1, (uint32_t)MIN(left - 1, stride));
    if (d->task == TFVK_TASK_CLASSIFY) {
        batch_set_row(b, row, text, NULL, b->lengths[row]);
        b->targets[(size_t)row * b->shape.length] = gives_number(&d->model)
                                                        ? target_of_number((float)(*text % 2))
                                                        : *text % d->model.classes;
    }
}

tfvk_status put_window(const dataset *d, const corpus *c, size_t first, rng stream,
                       const token_batch *b, uint32_t row, tfvk_error *err)
{
    const size_t count =
        MIN(corpus_size(c) - first, (size_t)b->shape.source_length + b->shape.length + 1);
    uint32_t *ids = calloc(count, sizeof *ids);
    const tfvk_status status =
        ids ? corpus_copy(c, first, count, d->model.vocab, ids, err) : FAIL_MEMORY(err);
    if (status == TFVK_OK && d->window_start != NO_TOKEN && d->task == TFVK_TASK_CAUSAL)
        *ids = d->window_start;
    if (status == TFVK_OK)
        put_ids(d, ids, count, stream, b, row);
    free(ids);
    return status;
}

tfvk_status put_random_window(const dataset *d, const corpus *c, rng stream, const token_batch *b,
                              uint32_t row, tfvk_error *err)
{
    const size_t first =
        rng_below(&stream, corpus_size(c) - b->shape.length - b->shape.source_length);
    return put_window(d, c, first, stream, b, row, err);
}

static bool has_separator(const dataset *d)
{
    return d->roles[ROLE_SEPARATOR] != NO_TOKEN;
}

batch_shape pair_shape(const dataset *d, const pair *p)
{
    if (d->texts)
        return (batch_shape){.rows = 1,
                             .length = 1 + d->texts + p->source_length + p->target_length};
    const uint32_t in_encoder = d->task == TFVK_TASK_SEQ2SEQ ? p->source_length : 0;
    return (batch_shape){.rows = 1,
                         .length = p->source_length - in_encoder + p->target_length +
                                   !p->answer_every + has_separator(d) - 1,
                         .source_length = in_encoder};
}

static uint32_t target_at(const dataset *d, const pair *p, const uint32_t *wanted, size_t t)
{
    if (p->answer_every && ((t + 1) % p->answer_every || wanted[t] & UNASKED))
        return IGNORED_TARGET;
    return t < p->target_length ? wanted[t] : d->roles[ROLE_END];
}

// The source, unless an encoder takes it; any separator; the target. Only the target, and the end
// that follows it, count in the loss.
static void put_pair(const dataset *d, const corpus *c, const pair *p, const token_batch *b,
                     uint32_t row)
{
    const uint32_t *source = c->ids.items + p->first, *wanted = source + p->source_length;
    const batch_shape own = pair_shape(d, p);
    const uint32_t before = p->source_length - own.source_length - !has_separator(d),
                   lead = has_separator(d) ? d->roles[ROLE_SEPARATOR] : wanted[-1];
    batch_set_source(b, row, source, own.source_length);
    batch_set_row(b, row, source, NULL, before);
    b->lengths[row] = own.length;
    for (size_t t = 0, at = (size_t)row * b->shape.length + before; before + t < own.length;
         t++, at++) {
        b->ids[at] = (t ? wanted[t - 1] : lead) & ~UNASKED;
        b->targets[at] = target_at(d, p, wanted, t);
    }
}

// The start, and each text with an end after it. Tokens are cut from the end of the longer text.
static void put_labelled(const dataset *d, const corpus *c, const pair *p, const token_batch *b,
                         uint32_t row)
{
    const uint32_t room = b->shape.length - 1 - d->texts,
                   shorter = MIN(MIN(p->source_length, p->target_length), room / 2);
    const uint32_t kept[] = {
        p->source_length > p->target_length ? MIN(p->source_length, room - shorter) : shorter,
        p->source_length > p->target_length ? shorter : MIN(p->target_length, room - shorter)};
    const size_t start = (size_t)row * b->shape.length;
    size_t at = start + 1;
    batch_set_row(b, row, &d->roles[ROLE_START], &p->answer, 1);
    for (uint32_t text = 0; text < MIN(d->texts, COUNT_OF(kept)); text++) {
        for (uint32_t t = 0; t <= kept[text]; t++, at++) {
            b->ids[at] = t < kept[text]
                             ? c->ids.items[p->first + (size_t)text * p->source_length + t]
                             : d->roles[ROLE_END];
            b->types[at] = text && d->model.token_types > 1;
        }
    }
    b->lengths[row] = (uint32_t)(at - start);
}

batch_shape shape_of_pairs(const dataset *d, const pair *const *pairs, uint32_t rows, uint32_t most)
{
    uint32_t length = 1, source_length = d->task == TFVK_TASK_SEQ2SEQ;
    for (uint32_t row = 0; row < rows; row++) {
        const batch_shape own = pairs[row] ? pair_shape(d, pairs[row]) : (batch_shape){0};
        length = MAX(length, own.length);
        source_length = MAX(source_length, own.source_length);
    }
    return (batch_shape){.rows = rows,
                         .length =
                             (d->has_chats ? fine_bucket_length : bucket_length)(length, most),
                         .source_length = bucket_length(source_length, most)};
}

static bool add_length(arena *memory, uint32_t length, length_list *out)
{
    LIST_EACH (earlier, *out)
        if (*earlier == length)
            return true;
    return LIST_PUSH(memory, *out, length);
}

tfvk_status batch_lengths(const dataset *d, uint32_t most, arena *memory, length_list *out,
                          tfvk_error *err)
{
    bool listed = d->has_pairs || add_length(memory, most, out);
    ARRAY_EACH (c, d->splits, COUNT_OF(d->splits))
        LIST_EACH (each, c->pairs)
            listed &=
                add_length(memory, shape_of_pairs(d, &(const pair *){each}, 1, most).length, out);
    return listed ? TFVK_OK : FAIL_MEMORY(err);
}

batch_shape padded_shape(const dataset *d, const corpus *c, uint32_t most)
{
    batch_shape all = shape_of_pairs(d, NULL, 0, most);
    LIST_EACH (each, c->pairs) {
        const batch_shape own = shape_of_pairs(d, &(const pair *){each}, 1, most);
        all.length = MAX(all.length, own.length);
        all.source_length = MAX(all.source_length, own.source_length);
    }
    return all;
}

void put_pairs(const dataset *d, const corpus *c, const pair *const *pairs, uint32_t most,
               token_batch *b)
{
    b->shape = shape_of_pairs(d, pairs, b->shape.rows, most);
    put_pairs_in_shape(d, c, pairs, b);
}

void put_pairs_in_shape(const dataset *d, const corpus *c, const pair *const *pairs, token_batch *b)
{
    for (uint32_t row = 0; row < b->shape.rows; row++) {
        if (pairs[row])
            (d->texts ? put_labelled : put_pair)(d, c, pairs[row], b, row);
        else
            batch_clear_row(b, row);
    }
}

static int shorter_first(const void *a, const void *b)
{
    const pair *first = *(const pair *const *)a, *second = *(const pair *const *)b;
    const int64_t difference = (int64_t)first->source_length + first->target_length -
                               second->source_length - second->target_length;
    // Ties go by a scramble of the line, so that the order is the same with any qsort, and is not
    // the file's.
    const int64_t order = difference ? difference
                                     : (int64_t)(uint32_t)(first->first * 2654435761U) -
                                           (uint32_t)(second->first * 2654435761U);
    return (order > 0) - (order < 0);
}

void sort_pairs(const pair **pairs, size_t count)
{
    qsort(pairs, count, sizeof *pairs, shorter_first);
}
