// An elementwise node joins the node that makes the last of its inputs. Its other inputs exist by
// then, so the move is always legal. That fuses biases, activations, gains, residuals and sums of
// gradients into products and norms, and chains of elementwise nodes into each other.
//
// Where that would store one more tensor, or cannot be done, it joins its only reader instead, or
// else a node that reads what it reads.
#include "compiler/passes/fusion.h"
#include "compiler/passes/passes.h"

#include "ops/ops.h"

static node *node_at(const fuser *f, uint32_t at)
{
    return at ? f->graph->nodes.items[at - 1] : NULL;
}

static bool is_map(const node *n)
{
    return n && n->op == &map_operation;
}

static bool are_in_one_stretch(scope a, scope b)
{
    return a.layer == b.layer && a.backward == b.backward && a.recomputed == b.recomputed;
}

// `host` is a copy, which is dropped if this fails.
static bool absorb(const fuser *f, node *host, const node *guest)
{
    const epilogue *e = &guest->epilogue;
    if (host->epilogue.output_count == 0 || !have_same_size(node_result(host), node_result(guest)))
        return false;
    uint8_t renamed[VALUE_LIMIT] = {[VALUE_IMMEDIATE] = VALUE_IMMEDIATE};
    for (uint32_t i = 0; i < e->input_count; i++)
        if (!(renamed[VALUE_INPUT + i] = value_of(host, guest->inputs[i])))
            return false;
    for (uint32_t i = 0; i < e->step_count; i++) {
        epilogue_step step = e->steps[i];
        if (!epilogue_has_room(&host->epilogue, &step))
            return false;
        ARRAY_EACH (term, step.terms, TERM_COUNT)
            *term = renamed[*term];
        renamed[VALUE_STEP + i] = (uint8_t)(VALUE_STEP + host->epilogue.step_count);
        host->epilogue.steps[host->epilogue.step_count++] = step;
    }
    drop_stores_for(f, host, guest);
    if (!can_store_more(host, e->output_count + 1)) // One store is left free, for a 16-bit copy.
        return false;
    for (uint32_t i = 0; i < e->output_count; i++)
        append_output(host, renamed[e->outputs[i]], guest->outputs[i]);
    return true;
}

// Makes one node of the two, at position `at`, which is one of theirs.
static bool join(const fuser *f, const node *host, const node *guest, uint32_t at)
{
    node grown = *host;
    grown.scope = node_at(f, at)->scope;
    if (!absorb(f, &grown, guest))
        return false;
    settle(f, at, &grown, host, guest);
    return true;
}

static bool join_last_producer(const fuser *f, const node *n)
{
    const uint32_t at = inputs_made_at(f, n);
    const node *producer = node_at(f, at);
    // In the forward pass, a recomputed result would wait in memory after all.
    return producer && (!n->scope.recomputed || producer->scope.recomputed) &&
           join(f, producer, n, at);
}

// Only within the layers: elsewhere, a node in between may overwrite what this one reads.
static bool join_only_reader(const fuser *f, const node *n)
{
    const tensor *result = node_result(n);
    const usage use = f->usages[result->id];
    const node *reader = node_at(f, use.last_read_at);
    return n->scope.layer && is_map(reader) && n->output_count == 1 && !result->kept &&
           reads_of(reader, result) == use.reads && reader->scope.on_source == n->scope.on_source &&
           join(f, n, reader, use.last_read_at);
}

// Its one large input is stored anyway, so its reader may as well read that in place of its result.
static bool is_free_to_delay(const fuser *f, const node *n)
{
    const tensor *large = NULL;
    ARRAY_EACH (input, n->inputs, n->input_count) {
        if (!have_same_size(*input, node_result(n)))
            continue;
        if (large && large != *input)
            return false;
        large = *input;
    }
    return large && f->usages[large->id].reads > reads_of(n, large);
}

// It saves a launch, and loads nothing that is large twice.
static bool is_sibling(const node *host, const node *n)
{
    if (!host || !are_in_one_stretch(host->scope, n->scope) ||
        host->scope.on_source != n->scope.on_source)
        return false;
    if (node_result(n)->place.rows == 1)
        return is_map(host);
    bool shares = false;
    ARRAY_EACH (input, n->inputs, n->input_count) {
        if (have_same_size(*input, node_result(n)) && !reads_of(host, *input))
            return false;
        shares |= have_same_size(*input, node_result(n));
    }
    return shares;
}

static bool join_sibling(const fuser *f, uint32_t at)
{
    const node *n = node_at(f, at);
    for (uint32_t host_at = at - 1; n->scope.layer && host_at >= earliest_host(f, at); host_at--)
        if (is_sibling(node_at(f, host_at), n) && join(f, node_at(f, host_at), n, host_at))
            return true;
    return false;
}

static bool fuse_map(const fuser *f, uint32_t at)
{
    const node *n = node_at(f, at);
    return (is_free_to_delay(f, n) && join_only_reader(f, n)) || join_last_producer(f, n) ||
           join_only_reader(f, n) || join_sibling(f, at);
}

// A map of parameters alone moves to the start of its layer. Otherwise it could be the last input
// of a large map, and keep that from fusing.
static void hoist_parameter_maps(graph *g, bool *is_early)
{
    node **nodes = g->nodes.items;
    for (size_t at = 0, start = 0; at < g->nodes.count; at++) {
        node *n = nodes[at];
        if (!are_in_one_stretch(n->scope, nodes[start]->scope))
            start = at;
        bool early = is_map(n) && n->scope.layer && node_result(n)->place.rows == 1;
        ARRAY_EACH (input, n->inputs, n->input_count)
            early &= !(*input)->producer || is_early[(*input)->id];
        if (!early)
            continue;
        is_early[node_result(n)->id] = true;
        memmove(nodes + start + 1, nodes + start, (at - start) * sizeof *nodes);
        nodes[start] = n;
        start += start + 1 < g->nodes.count;
    }
}

void fuse(graph *g, const gpu_info *device)
{
    const size_t ids = g->tensors.count + g->nodes.count + 1;
    const fuser f = {.graph = g, .device = device, .usages = graph_alloc(g, ids, sizeof(usage))};
    bool *is_early = graph_alloc(g, ids, sizeof *is_early);
    if (!f.usages || !is_early)
        return;
    hoist_parameter_maps(g, is_early);
    for (uint32_t at = 1; at <= g->nodes.count; at++) {
        const node *n = node_at(&f, at);
        ARRAY_EACH (t, n->inputs, n->input_count) {
            f.usages[(*t)->id].reads++;
            f.usages[(*t)->id].last_read_at = at;
        }
        ARRAY_EACH (t, n->outputs, n->output_count)
            f.usages[(*t)->id].made_at = at;
    }
    for (uint32_t at = 1; at <= g->nodes.count && !graph_failed(g); at++) {
        if (node_at(&f, at)->op->lower == lower_total)
            fuse_total(&f, at);
        else if (is_map(node_at(&f, at)) && fuse_map(&f, at))
            g->nodes.items[at - 1] = NULL;
    }
    graph_close_gaps(g);
}
