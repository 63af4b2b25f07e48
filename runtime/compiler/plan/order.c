// Barriers. Each launch joins the earliest recent level that follows everything it depends on, so
// small kernels run beside large ones, and a step needs few barriers. Memory is reused only across
// levels, so reuse adds no dependency of its own.
#include "base/numbers.h"
#include "compiler/plan/schedule.h"
#include "ops/ops.h"

// Looking further back, or filling a level further, would only keep more tensors alive at once.
enum { LEVELS_BACK = 4, MAX_LEVEL_LAUNCHES = 64 };
#define MAX_LEVEL_WRITES (64 * MIB)

typedef struct level {
    LIST(const launch *) launches;
    uint64_t written;
} level;

// By bound ranges, as the validation layer judges it.
static bool overlap(view a, view b)
{
    if (a.root != b.root &&
        (!a.root->storage.buffer || a.root->storage.buffer != b.root->storage.buffer))
        return false;
    const gpu_span first = bound_range(a);
    const gpu_span second = bound_range(b);
    return first.offset < second.offset + second.size && second.offset < first.offset + first.size;
}

static bool writes_what_it_uses(const launch *writer, const launch *user)
{
    EACH_OPERAND (w, writer)
        EACH_OPERAND (used, user)
            if (is_written(w) && overlap(w->window, used->window))
                return true;
    return false;
}

static bool must_follow(const launch *what, const level *earlier)
{
    LIST_EACH (other, earlier->launches)
        if (writes_what_it_uses(*other, what) || writes_what_it_uses(what, *other))
            return true;
    return false;
}

// A weight's gradient counts for nothing, so that it runs beside the activations' gradient: it has
// to be kept whenever it is made.
static uint64_t bytes_written(const launch *what)
{
    if (what->node->scope.backward && sums_over_rows(what->node))
        return 0;
    uint64_t most = 0;
    EACH_OPERAND (o, what)
        if (is_written(o))
            most = MAX(most, view_bytes(o->window));
    return most;
}

void order_launches(graph *g, const launch *launches, size_t count, schedule *s)
{
    level *levels = graph_alloc(g, count, sizeof *levels);
    uint32_t level_count = 0;
    for (const launch *what = launches; levels && what < launches + count; what++) {
        const uint64_t written = bytes_written(what);
        uint32_t chosen = level_count;
        for (uint32_t at = level_count;
             at-- > 0 && at + LEVELS_BACK >= level_count && !must_follow(what, &levels[at]);) {
            const bool has_room = levels[at].written + written <= MAX_LEVEL_WRITES || written < MIB;
            if (has_room && levels[at].launches.count < MAX_LEVEL_LAUNCHES)
                chosen = at;
        }
        level_count = MAX(level_count, chosen + 1);
        levels[chosen].written += written;
        GRAPH_PUSH(g, levels[chosen].launches, what);
    }
    for (uint32_t at = 0; at < level_count; at++)
        LIST_EACH (what, levels[at].launches)
            GRAPH_PUSH(g, s->order, (scheduled){.launch = *what, .level = at});
}
