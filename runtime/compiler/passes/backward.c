#include "compiler/passes/passes.h"

#include "ops/ops.h"

static bool has_gradient(const node *n, const tensor_list *terms)
{
    ARRAY_EACH (output, n->outputs, n->output_count)
        if (terms[(*output)->id].count)
            return true;
    return false;
}

void derive_gradients_since(graph *g, size_t first_node, const known_gradient *known,
                            size_t known_count, tensor *const *wanted, size_t count,
                            tensor **gradients)
{
    // By tensor id, the gradient from each of its uses.
    tensor_list *terms = graph_alloc(g, g->tensors.count + 1, sizeof *terms);
    if (!terms)
        return;
    for (size_t i = 0; i < known_count; i++)
        GRAPH_PUSH(g, terms[known[i].of->id], known[i].gradient);

    for (size_t i = g->nodes.count; i-- > first_node && !graph_failed(g);) {
        const node *n = g->nodes.items[i];
        if (n->op->constant || !has_gradient(n, terms))
            continue;
        g->scope = n->scope;
        g->scope.backward = true;
        tensor *dy[NODE_MAX_OUTPUTS] = {0}, *dx[NODE_MAX_INPUTS] = {0};
        for (uint32_t output = 0; output < n->output_count; output++) {
            const tensor_list *incoming = &terms[n->outputs[output]->id];
            dy[output] = op_sum_gradients(g, incoming->items, incoming->count);
        }
        if (!n->op->backward)
            graph_fail(g, "operation %s has no backward", n->op->name);
        else if (!graph_failed(g))
            n->op->backward(g, n, dy, dx);
        for (uint32_t input = 0; input < n->input_count; input++)
            if (dx[input])
                GRAPH_PUSH(g, terms[n->inputs[input]->id], dx[input]);
    }

    for (size_t i = 0; i < count && !graph_failed(g); i++)
        gradients[i] = op_sum_gradients(g, terms[wanted[i]->id].items, terms[wanted[i]->id].count);
}

void derive_gradients(graph *g, const known_gradient *known, size_t known_count,
                      tensor *const *wanted, size_t count, tensor **gradients)
{
    derive_gradients_since(g, 0, known, known_count, wanted, count, gradients);
}
