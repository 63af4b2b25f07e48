// Makes one node of each run of nodes that work on a few values within each token. What passes only
// from one such program to another, as from the forward pass to the backward, is packed into one
// tensor, so that it takes one binding.
#include "compiler/passes/passes.h"
#include "ops/ops.h"

// With fewer sums, epilogues do as well. More nodes would take long to compile.
enum { LEAST_SUMS = 4, MOST_NODES = 512 };

typedef struct run {
    size_t first, end; // Among the nodes.
} run;

typedef struct value_use {
    size_t made_in;            // A run's number, from 1; or 0.
    bool by_program, by_other; // Who reads it outside that run.
    tensor *pack;
    uint32_t first_quad;
} value_use;

typedef struct grouper {
    graph *graph;
    LIST(run) runs;
    value_use *uses; // By tensor id.
    size_t tensor_count;
} grouper;

// ---- Finding runs ------------------------------------------------------------------------------

static bool has_tokens_of(const tensor *t, const tensor *y)
{
    return t->shape.rank >= 3 && t->shape.dims[0] == y->shape.dims[0] &&
           t->shape.dims[1] == y->shape.dims[1];
}

static bool is_shared(const node *n, const tensor *t)
{
    const tfvk_shape own = t->shape, result = node_result(n)->shape;
    return n->op == &map_operation
               ? t->place.rows == 1
               : n->op == &expand_operation &&
                     (t->place.rows == 1 || (result.rank == TFVK_MAX_RANK && own.rank > 1 &&
                                             t->place.rows == own.dims[own.rank - 2]));
}

static bool is_small(const tensor *t, uint32_t tokens)
{
    return !t->dense && !is_narrow(t->place) && quads_per_token(t, tokens) <= MAX_PROGRAM_QUADS;
}

static bool suits_program(const node *n)
{
    const tensor *y = node_result(n);
    const bool is_map = n->op == &map_operation;
    if (is_map ? n->epilogue.steps->op == ELEMENTWISE_DROPOUT : !n->op->find_term)
        return false;
    bool suits = y->shape.rank >= 3 && !y->storage.buffer && is_small(y, token_count(y));
    ARRAY_EACH (input, n->inputs, n->input_count) {
        const tensor *t = *input;
        const bool lines_up =
            is_map ? !head_width_of(t->place, y->place.cols)
                   : is_shared(n, t) || (has_tokens_of(t, y) && (n->op != &expand_operation ||
                                                                 t->shape.rank == y->shape.rank));
        suits = suits && lines_up && is_small(t, is_shared(n, t) ? 1 : token_count(y));
    }
    return suits;
}

static bool continues(const node *n, const node *first)
{
    return suits_program(n) && has_tokens_of(node_result(n), node_result(first)) &&
           n->scope.layer == first->scope.layer && n->scope.backward == first->scope.backward &&
           n->scope.recomputed == first->scope.recomputed;
}

static void add_if_worth_it(grouper *w, run r)
{
    uint32_t sums = 0;
    for (size_t at = r.first; at < r.end; at++)
        sums += w->graph->nodes.items[at]->op->sums;
    if (sums >= LEAST_SUMS)
        GRAPH_PUSH(w->graph, w->runs, r);
}

static void find_runs(grouper *w)
{
    const node_list *nodes = &w->graph->nodes;
    for (run r = {0}; r.first < nodes->count; r.first = r.end = MAX(r.end, r.first + 1)) {
        while (r.end < MIN(nodes->count, r.first + MOST_NODES) &&
               continues(nodes->items[r.end], nodes->items[r.first]))
            r.end++;
        add_if_worth_it(w, r);
    }
}

// ---- Their operands ----------------------------------------------------------------------------

static void find_uses(const grouper *w)
{
    memset(w->uses, 0, w->tensor_count * sizeof *w->uses);
    size_t next = 0;
    for (size_t at = 0; at < w->graph->nodes.count; at++) {
        const node *n = w->graph->nodes.items[at];
        next += next < w->runs.count && at == w->runs.items[next].end;
        const size_t number =
            next < w->runs.count && at >= w->runs.items[next].first ? next + 1 : 0;
        ARRAY_EACH (t, n->inputs, n->input_count) {
            value_use *use = &w->uses[(*t)->id];
            const bool has_same_tokens = number && has_tokens_of(*t, node_result(n));
            use->by_program |= has_same_tokens && use->made_in != number;
            use->by_other |= !has_same_tokens && (!number || use->made_in != number);
        }
        ARRAY_EACH (t, n->outputs, n->output_count)
            w->uses[(*t)->id] = (value_use){.made_in = number, .by_other = (*t)->kept};
    }
}

static bool is_packed(value_use use)
{
    return use.made_in && use.by_program && !use.by_other;
}

// Gives the tensor's place among these, adding it if it is new.
static uint32_t place_among(graph *g, tensor_list *all, tensor *t)
{
    for (uint32_t i = 0; i < all->count; i++)
        if (all->items[i] == t)
            return i;
    GRAPH_PUSH(g, *all, t);
    return (uint32_t)all->count - 1;
}

typedef struct draft {
    token_program program;
    tensor_list inputs, outputs;
} draft;

static void add_loads(const grouper *w, size_t number, const node *n, draft *d)
{
    ARRAY_EACH (t, n->inputs, n->input_count) {
        const value_use use = w->uses[(*t)->id];
        bool is_known = use.made_in == number;
        LIST_EACH (slot, d->program.loads)
            is_known |= slot->value == *t;
        if (!is_known)
            GRAPH_PUSH(w->graph, d->program.loads,
                       (program_slot){.value = *t,
                                      .operand = place_among(w->graph, &d->inputs,
                                                             is_packed(use) ? use.pack : *t),
                                      .is_packed = is_packed(use),
                                      .first_quad = use.first_quad,
                                      .is_shared = is_shared(n, *t)});
    }
}

// The runs before it must have been drafted, since it may read their packs.
static draft draft_of(const grouper *w, size_t number)
{
    graph *g = w->graph;
    const run r = w->runs.items[number - 1];
    draft d = {.program = {.nodes = {.items = g->nodes.items + r.first, .count = r.end - r.first},
                           .tokens = token_count(node_result(g->nodes.items[r.first]))}};
    uint32_t quads = 0;
    LIST_EACH (n, d.program.nodes) {
        add_loads(w, number, *n, &d);
        value_use *use = &w->uses[node_result(*n)->id];
        use->first_quad = quads;
        quads += is_packed(*use) ? quads_per_token(node_result(*n), d.program.tokens) : 0;
    }
    tensor *pack = quads ? graph_tensor(g, TFVK_SHAPE(d.program.tokens, 4 * quads)) : NULL;
    LIST_EACH (n, d.program.nodes) {
        tensor *y = node_result(*n);
        value_use *use = &w->uses[y->id];
        use->pack = pack;
        if (use->by_other || use->by_program)
            GRAPH_PUSH(
                g, d.program.stores,
                (program_slot){.value = y,
                               .operand = (uint32_t)d.inputs.count +
                                          place_among(g, &d.outputs, is_packed(*use) ? pack : y),
                               .is_packed = is_packed(*use),
                               .first_quad = use->first_quad});
    }
    return d;
}

// Halves each run that would bind too many tensors. False if none does.
static bool split_crowded(grouper *w)
{
    grouper halved = {.graph = w->graph};
    bool any = false;
    find_uses(w);
    for (size_t number = 1; number <= w->runs.count; number++) {
        const run r = w->runs.items[number - 1];
        const draft d = draft_of(w, number);
        const bool fits = d.inputs.count + d.outputs.count <= NODE_MAX_BUFFERS &&
                          d.outputs.count <= NODE_MAX_OUTPUTS;
        const size_t middle = fits ? r.end : (r.first + r.end) / 2;
        add_if_worth_it(&halved, (run){r.first, middle});
        add_if_worth_it(&halved, (run){middle, r.end});
        any |= !fits;
    }
    w->runs = halved.runs;
    return any && !graph_failed(w->graph);
}

void make_token_programs(graph *g)
{
    grouper w = {.graph = g, .tensor_count = g->tensors.count + 1};
    find_runs(&w);
    if (!w.runs.count || !(w.uses = graph_alloc(g, w.tensor_count, sizeof *w.uses)))
        return;
    while (split_crowded(&w))
        continue;

    find_uses(&w);
    for (size_t number = 1; number <= w.runs.count && !graph_failed(g); number++) {
        draft d = draft_of(&w, number);
        node **places = d.program.nodes.items;
        const size_t size = d.program.nodes.count * sizeof *places;
        d.program.nodes.items = graph_copy(g, places, size);
        node *n = ATTRIBUTES(
            g, node, .op = &program_operation, .input_count = (uint32_t)d.inputs.count,
            .output_count = (uint32_t)d.outputs.count,
            .attributes = graph_copy(g, &d.program, sizeof d.program), .scope = places[0]->scope);
        if (graph_failed(g))
            return;
        for (size_t i = 0; i < d.inputs.count; i++)
            n->inputs[i] = d.inputs.items[i];
        for (size_t i = 0; i < d.outputs.count; i++)
            (n->outputs[i] = d.outputs.items[i])->producer = n;
        memset(places, 0, size);
        places[0] = n;
    }
    graph_close_gaps(g);
}
