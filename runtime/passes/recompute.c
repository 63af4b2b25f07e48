// Trades one more forward pass for most of the activations' memory. The copy of a layer has the
// same attributes, so dropout draws the same masks, and pruning drops what the backward pass does
// not read.
#include "passes/passes.h"

#include "base/numbers.h"

// What another layer reads is alive anyway.
static bool *find_boundaries(graph *g)
{
    bool *crosses = graph_alloc(g, g->tensors.count + 1, sizeof *crosses);
    LIST_EACH (n, g->nodes) {
        for (uint32_t i = 0; crosses && !(*n)->scope.backward && i < (*n)->input_count; i++) {
            const tensor *t = (*n)->inputs[i];
            crosses[t->id] |= t->producer && t->producer->scope.layer != (*n)->scope.layer;
        }
    }
    return crosses;
}

typedef struct rewriter {
    graph *graph;
    const bool *crosses; // These two are by tensor id.
    tensor **copies;
} rewriter;

static void read_copies(const rewriter *r, node *n)
{
    for (uint32_t i = 0; i < n->input_count; i++)
        if (r->copies[n->inputs[i]->id])
            n->inputs[i] = r->copies[n->inputs[i]->id];
}

static void repeat(const rewriter *r, const node *original)
{
    graph *g = r->graph;
    node copy = *original;
    read_copies(r, &copy);
    for (uint32_t i = 0; i < copy.output_count; i++) {
        const tensor *t = original->outputs[i];
        copy.outputs[i] = (t->dense ? graph_dense_tensor : graph_tensor)(g, t->shape);
        if (!r->crosses[t->id])
            r->copies[t->id] = copy.outputs[i];
    }
    g->scope = original->scope;
    g->scope.recomputed = true;
    graph_add(g, &copy);
}

void recompute_layers(graph *g)
{
    const rewriter r = {g, find_boundaries(g),
                        graph_alloc(g, g->tensors.count + 1, sizeof(tensor *))};
    size_t layers = 0;
    LIST_EACH (n, g->nodes)
        layers = MAX(layers, (*n)->scope.layer);
    // By layer, the forward nodes that have not been repeated yet.
    node_list *waiting = graph_alloc(g, layers + 1, sizeof *waiting);
    const node_list old = g->nodes;
    g->nodes = (node_list){0};
    for (size_t at = 0; at < old.count && !graph_failed(g); at++) {
        node *n = old.items[at];
        if (n->scope.backward) {
            LIST_EACH (original, waiting[n->scope.layer])
                repeat(&r, *original);
            waiting[n->scope.layer].count = 0;
            read_copies(&r, n);
        } else if (n->scope.layer) {
            GRAPH_PUSH(g, waiting[n->scope.layer], n);
        }
        GRAPH_PUSH(g, g->nodes, n);
    }
}
