// Running forward nodes again in the backward pass, so that their results need not wait in memory.
// A copy has the same attributes, so dropout draws the same masks.
#include "compiler/passes/passes.h"

#include "base/numbers.h"

typedef struct rewriter {
    graph *graph;
    node_list old;   // The graph's nodes, which are pushed back one by one.
    tensor **copies; // These three are by tensor id.
    bool *crosses;   // Another layer reads it, so it is alive anyway.
    bool *waits;     // The backward pass reads it.
    uint32_t layers;
} rewriter;

// False if the graph has failed.
static bool start_rewriting(graph *g, rewriter *r)
{
    const size_t ids = g->tensors.count + 1;
    *r = (rewriter){.graph = g, .old = g->nodes};
    r->copies = graph_alloc(g, ids, sizeof(tensor *));
    r->crosses = graph_alloc(g, ids, sizeof(bool));
    r->waits = graph_alloc(g, ids, sizeof(bool));
    if (!r->copies || !r->crosses || !r->waits)
        return false;
    LIST_EACH (n, g->nodes) {
        const scope reader = (*n)->scope;
        r->layers = MAX(r->layers, reader.layer);
        ARRAY_EACH (t, (*n)->inputs, (*n)->input_count) {
            const node *maker = (*t)->producer;
            r->waits[(*t)->id] |= reader.backward;
            r->crosses[(*t)->id] |= !reader.backward && maker && maker->scope.layer != reader.layer;
        }
    }
    g->nodes = (node_list){0};
    return true;
}

static void read_copies(const rewriter *r, node *n)
{
    ARRAY_EACH (t, n->inputs, n->input_count)
        if (r->copies[(*t)->id])
            *t = r->copies[(*t)->id];
}

static void repeat(const rewriter *r, const node *original)
{
    graph *g = r->graph;
    node copy = *original;
    read_copies(r, &copy);
    for (uint32_t i = 0; i < copy.output_count; i++) {
        const tensor *t = original->outputs[i];
        copy.outputs[i] = (t->dense ? graph_dense_tensor : graph_tensor)(g, t->shape);
        if (copy.outputs[i] && is_narrow(t->place))
            tensor_set_format(copy.outputs[i], t->place.format);
        if (!r->crosses[t->id])
            r->copies[t->id] = copy.outputs[i];
    }
    g->scope = original->scope;
    g->scope.recomputed = true;
    graph_add(g, &copy);
    g->scope = (scope){0};
}

// Pruning then drops what the backward pass does not read.
void recompute_layers(graph *g)
{
    rewriter r;
    if (!start_rewriting(g, &r))
        return;
    node_list *unrepeated = graph_alloc(g, r.layers + 1, sizeof *unrepeated); // By layer.
    for (size_t at = 0; unrepeated && at < r.old.count; at++) {
        node *n = r.old.items[at];
        if (n->scope.backward) {
            LIST_EACH (original, unrepeated[n->scope.layer])
                repeat(&r, *original);
            unrepeated[n->scope.layer].count = 0;
            read_copies(&r, n);
        } else if (n->scope.layer) {
            GRAPH_PUSH(g, unrepeated[n->scope.layer], n);
        }
        GRAPH_PUSH(g, g->nodes, n);
    }
}

static bool waits_in_both_formats(const rewriter *r, const node *n)
{
    if (!n || !n->op->cheap || n->scope.recomputed || n->epilogue.step_count)
        return false;
    const tensor *y = node_result(n);
    return y->narrow_copy && r->waits[y->id] && r->waits[y->narrow_copy->id] &&
           !r->crosses[y->id] && !r->copies[y->id];
}

void recompute_doubles(graph *g)
{
    rewriter r;
    if (g->precision == PRECISION_F32 || !start_rewriting(g, &r))
        return;
    for (size_t at = 0; at < r.old.count && !graph_failed(g); at++) {
        node *n = r.old.items[at];
        if (n->scope.backward) {
            ARRAY_EACH (t, n->inputs, n->input_count)
                if (waits_in_both_formats(&r, (*t)->producer))
                    repeat(&r, (*t)->producer);
            read_copies(&r, n);
        }
        GRAPH_PUSH(g, g->nodes, n);
    }
}
