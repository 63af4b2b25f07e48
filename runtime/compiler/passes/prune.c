#include "compiler/passes/passes.h"

static bool is_needed(const node *n, const bool *used)
{
    for (uint32_t i = 0; i < n->output_count; i++)
        if (used[n->outputs[i]->id] || n->outputs[i]->kept || n->outputs[i]->storage.buffer)
            return true;
    return false;
}

void prune(graph *g)
{
    bool *used = graph_alloc(g, g->tensors.count + 1, sizeof *used);
    if (!used)
        return;
    for (size_t i = g->nodes.count; i-- > 0;) {
        const node *n = g->nodes.items[i];
        if (!is_needed(n, used))
            g->nodes.items[i] = NULL;
        for (uint32_t input = 0; g->nodes.items[i] && input < n->input_count; input++)
            used[n->inputs[input]->id] = true;
    }
    graph_close_gaps(g);
}
