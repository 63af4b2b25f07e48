// Memory reuse. A tensor takes the smallest gap that holds it when it is first used, and gives it
// back after the last level that uses it. Gradients are written last to first, so until then the
// start of their buffer holds activations.
#include "base/numbers.h"
#include "compiler/plan/schedule.h"

// Drivers refuse one huge allocation sooner than several large ones.
#define USUAL_SLAB_LIMIT GIB

typedef struct tenant {
    uint64_t offset, size;
    uint32_t last_level;
} tenant;

// The start of a buffer is free as far as `end`, before `level`.
typedef struct loan {
    uint64_t end;
    uint32_t level;
} loan;

typedef struct slab {
    gpu_buffer *borrowed; // NULL for one of the plan's own.
    LIST(loan) loans;     // By rising end.
    LIST(tenant) tenants; // By offset.
    uint64_t size;
    uint32_t level; // Tenants that were done before this level have left.
} slab;

typedef struct placer {
    graph *graph;
    schedule *schedule;
    LIST(slab) slabs;
    ptrdiff_t borrowed_count; // These come first.
    uint64_t slab_limit;
} placer;

typedef struct gap {
    slab *slab;
    size_t before; // The tenant that follows it.
    uint64_t offset, waste;
} gap;

static void evict(slab *s, uint32_t level)
{
    if (s->level == level)
        return;
    size_t count = 0;
    LIST_EACH (t, s->tenants)
        if (t->last_level >= level)
            s->tenants.items[count++] = *t;
    s->tenants.count = count;
    s->level = level;
}

static uint64_t capacity(const placer *p, const slab *s, uint32_t last_level)
{
    uint64_t end = s->borrowed ? 0 : MAX(s->size, p->slab_limit);
    for (size_t i = 0; i < s->loans.count && s->loans.items[i].level > last_level; i++)
        end = s->loans.items[i].end;
    return end;
}

static void consider_gaps(slab *s, uint64_t size, uint64_t limit, gap *best)
{
    uint64_t offset = 0;
    for (size_t i = 0; i <= s->tenants.count; i++) {
        const bool last = i == s->tenants.count;
        const uint64_t end = last ? limit : MIN(s->tenants.items[i].offset, limit);
        if (offset + size <= end) {
            // Any gap between tenants is better than the open end, and any end than a longer one.
            const uint64_t waste = last && !s->borrowed
                                       ? UINT64_MAX / 2 + MAX(offset + size, s->size) - s->size
                                       : end - offset - size;
            if (!best->slab || waste < best->waste)
                *best = (gap){.slab = s, .before = i, .offset = offset, .waste = waste};
        }
        if (!last)
            offset = s->tenants.items[i].offset + s->tenants.items[i].size;
    }
}

static void place(placer *p, const tensor *t, uint32_t first_level, uint32_t last_level)
{
    address *where = &p->schedule->addresses[t->id];
    if (where->used || t->storage.buffer || graph_failed(p->graph))
        return;
    const uint64_t size = tensor_bytes(t);
    gap best = {0};
    LIST_EACH (s, p->slabs) {
        evict(s, first_level);
        consider_gaps(s, size, capacity(p, s, last_level), &best);
    }
    if (!best.slab) {
        GRAPH_PUSH(p->graph, p->slabs, (slab){0});
        if (graph_failed(p->graph))
            return;
        best.slab = &p->slabs.items[p->slabs.count - 1];
    }

    slab *s = best.slab;
    GRAPH_PUSH(p->graph, s->tenants, (tenant){0});
    if (graph_failed(p->graph))
        return;
    tenant *entry = &s->tenants.items[best.before];
    memmove(entry + 1, entry, (s->tenants.count - 1 - best.before) * sizeof *entry);
    *entry = (tenant){.offset = best.offset, .size = size, .last_level = last_level};
    s->size = MAX(s->size, best.offset + size);
    *where = (address){.slab = (uint32_t)(s - p->slabs.items - p->borrowed_count),
                       .offset = best.offset,
                       .borrowed = s->borrowed,
                       .used = true};
}

// Lenders come in the order of their storage. A loan ends at the first gap between them, since
// nothing would overwrite what a borrower left there.
static void lend(placer *p, const tensor *t, uint32_t first_level)
{
    const uint64_t size = view_end(t->place);
    if (t->storage.offset == 0)
        GRAPH_PUSH(p->graph, p->slabs, (slab){.borrowed = t->storage.buffer});
    LIST_EACH (s, p->slabs)
        if (s->borrowed == t->storage.buffer && capacity(p, s, 0) == t->storage.offset)
            GRAPH_PUSH(p->graph, s->loans,
                       (loan){.end = t->storage.offset + size, .level = first_level});
    p->borrowed_count = (ptrdiff_t)p->slabs.count;
}

// By tensor id.
typedef struct lifetime {
    uint32_t first, last;
    bool used;
} lifetime;

static void find_lifetimes(const schedule *s, lifetime *lives)
{
    LIST_EACH (entry, s->order) {
        EACH_OPERAND (o, entry->launch) {
            lifetime *life = &lives[o->window.root->id];
            *life = (lifetime){.first = life->used ? life->first : entry->level,
                               .last = o->window.root->kept ? UINT32_MAX : entry->level,
                               .used = true};
        }
    }
}

void place_memory(graph *g, const target *t, schedule *s)
{
    lifetime *lives = graph_alloc(g, g->tensors.count + 1, sizeof *lives);
    s->addresses = graph_alloc(g, g->tensors.count + 1, sizeof *s->addresses);
    if (!lives || !s->addresses)
        return;
    find_lifetimes(s, lives);
    placer p = {
        .graph = g, .schedule = s, .slab_limit = MIN(t->device.max_allocation, USUAL_SLAB_LIMIT)};
    LIST_EACH (each, g->tensors)
        if ((*each)->lends)
            lend(&p, *each, lives[(*each)->id].first);
    LIST_EACH (each, g->tensors) {
        const tensor *own = *each;
        if (own->content && lives[own->id].used) {
            s->addresses[own->id] =
                (address){.offset = s->constant_bytes, .constant = true, .used = true};
            s->bytes = s->constant_bytes += tensor_bytes(own);
        }
        // What a plugin's kernel fails to write must not be hidden by an earlier tenant's values,
        // and what the host writes must not be overwritten by them.
        if (own->kept && (own->dense || !own->producer) && lives[own->id].used)
            place(&p, own, 0, UINT32_MAX);
    }
    LIST_EACH (entry, s->order)
        EACH_OPERAND (o, entry->launch)
            place(&p, o->window.root, entry->level, lives[o->window.root->id].last);

    for (size_t i = (size_t)p.borrowed_count; i < p.slabs.count; i++) {
        GRAPH_PUSH(g, s->slab_sizes, p.slabs.items[i].size);
        s->bytes += p.slabs.items[i].size;
    }
}
