// Memory reuse. A tensor takes the smallest gap that holds it when it is first used, and gives it
// back after the last level that uses it.
#include "base/numbers.h"
#include "graph/padded.h"
#include "plan/schedule.h"

// Drivers refuse one huge allocation sooner than several large ones.
#define USUAL_SLAB_LIMIT GIB

typedef struct tenant {
    uint64_t offset, size;
    uint32_t last_level;
} tenant;

typedef struct slab {
    LIST(tenant) tenants; // By offset.
    uint64_t size;
    uint32_t level; // Tenants that were done before this level have left.
} slab;

typedef struct placer {
    graph *graph;
    schedule *schedule;
    LIST(slab) slabs;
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

static void consider_gaps(const placer *p, slab *s, uint64_t size, gap *best)
{
    uint64_t offset = 0;
    for (size_t i = 0; i <= s->tenants.count; i++) {
        const bool last = i == s->tenants.count;
        const uint64_t end = last ? MAX(s->size, p->slab_limit) : s->tenants.items[i].offset;
        if (offset + size <= end) {
            // Any gap between tenants is better than the open end, and any end than a longer one.
            const uint64_t waste =
                last ? UINT64_MAX / 2 + MAX(offset + size, s->size) - s->size : end - offset - size;
            if (!best->slab || waste < best->waste)
                *best = (gap){s, i, offset, waste};
        }
        if (!last)
            offset = end + s->tenants.items[i].size;
    }
}

static void place(placer *p, const tensor *t, uint32_t first_level, uint32_t last_level)
{
    address *where = &p->schedule->addresses[t->id];
    if (where->used || t->storage.buffer || graph_failed(p->graph))
        return;
    const uint64_t size = padded_bytes(t->shape);
    gap best = {0};
    LIST_EACH (s, p->slabs) {
        evict(s, first_level);
        consider_gaps(p, s, size, &best);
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
    *entry = (tenant){best.offset, size, last_level};
    s->size = MAX(s->size, best.offset + size);
    *where = (address){(uint32_t)(s - p->slabs.items), best.offset, true};
}

void place_memory(graph *g, const target *t, schedule *s)
{
    uint32_t *last_levels = graph_alloc(g, g->tensors.count + 1, sizeof *last_levels);
    s->addresses = graph_alloc(g, g->tensors.count + 1, sizeof *s->addresses);
    if (!last_levels || !s->addresses)
        return;
    placer p = {g, s, .slab_limit = MIN(t->device.max_allocation, USUAL_SLAB_LIMIT)};

    // Constants are written once, before any run, so they go first and never leave.
    LIST_EACH (entry, s->order) {
        EACH_OPERAND (o, entry->launch) {
            if (!o->access)
                continue;
            const tensor *root = o->window.root;
            last_levels[root->id] = root->kept ? UINT32_MAX : entry->level;
            if (root->content)
                place(&p, root, 0, UINT32_MAX);
        }
    }
    LIST_EACH (entry, s->order)
        EACH_OPERAND (o, entry->launch)
            if (o->access)
                place(&p, o->window.root, entry->level, last_levels[o->window.root->id]);

    LIST_EACH (each, p.slabs) {
        GRAPH_PUSH(g, s->slab_sizes, each->size);
        s->bytes += each->size;
    }
}
