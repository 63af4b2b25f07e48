#include "passes/passes.h"

#include "ops/ops.h"

void derive_gradients_since(graph *g, size_t first_node, const seed *seeds, size_t seed_count,
                            tensor *const *wanted, size_t count, tensor **gradients)
{
    // By tensor id, the gradient from each of its uses.
    tensor_list *terms = graph_alloc(g, g->tensors.count + 1, sizeof *terms);
    if (!terms)
        return;
    for (size_t i = 0; i < seed_count; i++)
        GRAPH_PUSH(g, terms[seeds[i].of->id], seeds[i].gradient);

    for (size_t i = g->nodes.count; i-- > first_node && !graph_failed(g);) {
        const node *n = g->nodes.items[i];
        const tensor_list *incoming = &terms[node_result(n)->id];
        if (incoming->count == 0 || n->op->constant)
            continue;
        g->scope = n->scope;
        g->scope.backward = true;
        tensor *dy = op_sum_gradients(g, incoming->items, incoming->count);
        tensor *dx[NODE_MAX_INPUTS] = {0};
        if (!n->op->backward)
            graph_fail(g, "operation %s has no backward", n->op->name);
        else if (dy)
            n->op->backward(g, n, dy, dx);
        for (uint32_t input = 0; input < n->input_count; input++)
            if (dx[input])
                GRAPH_PUSH(g, terms[n->inputs[input]->id], dx[input]);
    }

    for (size_t i = 0; i < count && !graph_failed(g); i++)
        gradients[i] = op_sum_gradients(g, terms[wanted[i]->id].items, terms[wanted[i]->id].count);
}

void derive_gradients(graph *g, const seed *seeds, size_t seed_count, tensor *const *wanted,
                      size_t count, tensor **gradients)
{
    derive_gradients_since(g, 0, seeds, seed_count, wanted, count, gradients);
}
