#include "data/sampler.h"

#include "base/numbers.h"

// Pairs are sorted by length within this many steps: little padding, and still other neighbours
// in each epoch.
enum { STEPS_IN_POOL = 64 };

static size_t item_count(const sampler *s)
{
    const corpus *c = &s->data->splits[SPLIT_TRAIN];
    return s->data->has_pairs ? c->pairs.count : window_count(s->data, c, s->length);
}

uint64_t sampler_steps_in_epoch(const sampler *s)
{
    return DIV_UP(item_count(s), s->rows);
}

static void shuffle(size_t *order, size_t count, rng *stream)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = rng_below(stream, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static tfvk_status start_epoch(sampler *s, uint64_t epoch, tfvk_error *err)
{
    const size_t count = item_count(s), steps = sampler_steps_in_epoch(s),
                 pool = (size_t)STEPS_IN_POOL * s->rows;
    arena_free(&s->memory);
    s->order = ARENA_NEW(&s->memory, size_t, count);
    s->pairs = ARENA_NEW(&s->memory, const pair *, s->data->has_pairs ? steps * s->rows : 0);
    if (!s->order || !s->pairs)
        return FAIL_MEMORY(err);
    s->epoch = epoch;
    rng stream = rng_fork(rng_seeded(s->seed, "epochs"), epoch);
    shuffle(s->order, count, &stream);
    if (!s->data->has_pairs)
        return TFVK_OK;

    for (size_t i = 0; i < count; i++)
        s->pairs[i] = &s->data->splits[SPLIT_TRAIN].pairs.items[s->order[i]];
    size_t whole = 0; // The rows in full pools.
    for (; whole + pool <= count; whole += pool)
        sort_pairs(s->pairs + whole, pool);
    sort_pairs(s->pairs + whole, count - whole);
    // A step that has rows to spare wastes least if it takes the shortest.
    for (size_t low = whole, high = count; s->data->has_chats && low + 1 < high; low++) {
        const pair *shorter = s->pairs[low];
        s->pairs[low] = s->pairs[--high];
        s->pairs[high] = shorter;
    }
    shuffle(s->order, steps, &stream);
    return TFVK_OK;
}

// Files of ids may have too many windows to list.
static size_t window_at(const sampler *s, uint64_t epoch, size_t item)
{
    return s->data->has_ids
               ? rng_shuffled(rng_fork(rng_seeded(s->seed, "epochs"), epoch), item_count(s), item)
               : s->order[item];
}

tfvk_status sampler_fill(sampler *s, uint64_t step, uint32_t first_row, token_batch *b,
                         tfvk_error *err)
{
    const dataset *d = s->data;
    const corpus *c = &d->splits[SPLIT_TRAIN];
    const uint64_t epoch = step / sampler_steps_in_epoch(s) + 1,
                   within = step % sampler_steps_in_epoch(s);
    if ((d->has_pairs || (s->by_epochs && !d->has_ids)) && s->epoch != epoch)
        TRY(start_epoch(s, epoch, err));
    if (d->has_pairs) {
        const pair *const *own = s->pairs + s->order[within] * s->rows + first_row;
        const uint32_t rows = b->shape.rows, together = s->padded_together;
        b->shape = together ? shape_of_pairs(d, own - first_row % together, together, s->length)
                            : shape_of_pairs(d, own, rows, s->length);
        b->shape.rows = rows;
        put_pairs_in_shape(d, c, own, b);
        return TFVK_OK;
    }
    for (uint32_t row = 0; row < b->shape.rows; row++) {
        const rng stream =
            rng_fork(rng_fork(rng_seeded(s->seed, "batches"), step), first_row + row);
        const size_t item = within * s->rows + first_row + row;
        if (!s->by_epochs)
            TRY(put_random_window(d, c, stream, b, row, err));
        else if (item < item_count(s))
            TRY(put_window(d, c, window_at(s, epoch, item) * window_stride(d, s->length), stream, b,
                           row, err));
        else
            batch_clear_row(b, row);
    }
    return TFVK_OK;
}

void sampler_free(sampler *s)
{
    arena_free(&s->memory);
    *s = (sampler){0};
}

tfvk_status sampler_padding(sampler s, double *share, tfvk_error *err)
{
    double real = 0, all = 0;
    const tfvk_status status = start_epoch(&s, 1, err);
    for (size_t step = 0; status == TFVK_OK && step < sampler_steps_in_epoch(&s); step++) {
        const pair *const *own = s.pairs + step * s.rows;
        all += (double)s.rows * shape_of_pairs(s.data, own, s.rows, s.length).length;
        for (uint32_t row = 0; row < s.rows && own[row]; row++)
            real += pair_shape(s.data, own[row]).length;
    }
    *share = 1 - real / all;
    sampler_free(&s);
    return status;
}
