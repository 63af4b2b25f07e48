// Which rank updates which weights.
#include "compiler/graph/padded.h"
#include "model/groups.h"

#include <stdlib.h>

// Small buckets overlap more of a step, and large ones cost fewer messages and launches.
enum { USUAL_BUCKETS = 32 };
#define LEAST_BUCKET_BYTES (256 * KIB)
#define MOST_BUCKET_BYTES (128 * MIB)

// Muon needs a whole matrix.
static uint64_t unit_of(const segment *s)
{
    return s->group.rule == BY_MUON ? padded_bytes(stacked_shape(s->group.shape)) : GPU_ALIGNMENT;
}

// Units that are left over go to the ranks that own the least.
static void deal(bucket *b, uint32_t ranks, uint64_t *owned)
{
    const uint64_t unit = unit_of(&b->whole), units = b->whole.size / unit;
    uint64_t *sizes = b->starts + 1;
    for (uint32_t rank = 0; rank < ranks; rank++)
        owned[rank] += sizes[rank] = units / ranks * unit;
    for (uint64_t left = units % ranks; left > 0; left--) {
        uint32_t poorest = 0;
        for (uint32_t rank = 1; rank < ranks; rank++)
            poorest = owned[rank] < owned[poorest] ? rank : poorest;
        owned[poorest] += unit;
        sizes[poorest] += unit;
    }
    for (uint32_t rank = 0; rank < ranks; rank++)
        b->starts[rank + 1] += b->starts[rank];
}

// A group's parameters lie in the order of their declaration.
static size_t parameter_at(const parameter_list *parameters, const parameter_layout *l,
                           const segment *s)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < parameters->count; i++)
        if (l->homes[i].bank == s->bank && l->homes[i].offset <= s->offset &&
            (found == SIZE_MAX || l->homes[i].offset > l->homes[found].offset))
            found = i;
    return found;
}

static int first_needed(const void *a, const void *b)
{
    const bucket *x = a, *y = b;
    return x->first_parameter != y->first_parameter
               ? (x->first_parameter > y->first_parameter ? 1 : -1)
               : (x->whole.offset > y->whole.offset) - (x->whole.offset < y->whole.offset);
}

static bool cut_into_buckets(const parameter_list *parameters, uint32_t ranks, arena *memory,
                             parameter_layout *l)
{
    uint64_t total = 0, *owned = ARENA_NEW(memory, uint64_t, ranks);
    LIST_EACH (s, l->segments)
        total += s->group.rule >= BY_ADAMW ? s->size : 0;
    const uint64_t wanted = MIN(MAX(total / USUAL_BUCKETS, LEAST_BUCKET_BYTES), MOST_BUCKET_BYTES);
    LIST_EACH (s, l->segments) {
        const uint64_t most = ROUND_UP(wanted, unit_of(s) * ranks);
        for (uint64_t done = 0; s->group.rule >= BY_ADAMW && done < s->size; done += most) {
            bucket b = {.whole = *s, .starts = ARENA_NEW(memory, uint64_t, ranks + 1)};
            b.whole.offset += done;
            b.whole.size = MIN(most, s->size - done);
            b.first_parameter = parameter_at(parameters, l, &b.whole);
            if (!owned || !b.starts || !LIST_PUSH(memory, l->buckets, b))
                return false;
            deal(&b, ranks, owned);
        }
    }
    if (l->buckets.count)
        qsort(l->buckets.items, l->buckets.count, sizeof(bucket), first_needed);
    return true;
}

static bool own_pieces(uint32_t rank, arena *memory, parameter_layout *l)
{
    uint64_t *used = ARENA_NEW(memory, uint64_t, l->banks.count);
    LIST_EACH (b, l->buckets) {
        segment piece = b->whole;
        piece.offset += b->starts[rank];
        piece.size = b->starts[rank + 1] - b->starts[rank];
        piece.moments_offset = used ? used[piece.bank] : 0;
        if (!used || (piece.size && !LIST_PUSH(memory, l->own, piece)))
            return false;
        used[piece.bank] += piece.size;
        l->banks.items[piece.bank].own_rows =
            (uint32_t)DIV_UP(used[piece.bank], BANK_COLS * sizeof(float));
    }
    return true;
}

tfvk_status share_out(const parameter_list *parameters, const target *t, arena *memory,
                      parameter_layout *layout, tfvk_error *err)
{
    if (t->ranks > 1)
        return cut_into_buckets(parameters, t->ranks, memory, layout) &&
                       own_pieces(t->rank, memory, layout)
                   ? TFVK_OK
                   : FAIL_MEMORY(err);
    LIST_EACH (s, layout->segments) {
        s->moments_offset = s->offset;
        layout->banks.items[s->bank].own_rows = layout->banks.items[s->bank].rows;
        if (s->group.rule >= BY_ADAMW && !LIST_PUSH(memory, layout->own, *s))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}
