// Linear layers on one input become one wider layer and slices of its result, which saves reading
// the input again, and in the backward pass summing its gradients. A layer whose result goes into
// an elementwise operation is left alone: fusing that into its epilogue saves more.
#include "compiler/passes/passes.h"

#include "ops/ops.h"

typedef struct candidate {
    linear_layer layer;
    tensor *result;
    size_t at; // Of the node that makes the result.
} candidate;

typedef LIST(candidate) candidate_list;

static bool is_parameter(const tensor *t)
{
    return !t || (!t->producer && !t->codes);
}

static candidate_list find_candidates(graph *g)
{
    candidate_list found = {0};
    bool *feeds_map = graph_alloc(g, g->tensors.count + 1, sizeof *feeds_map);
    for (size_t at = g->nodes.count; feeds_map && at-- > 0;) {
        const node *n = g->nodes.items[at];
        for (uint32_t i = 0; n->op == &map_operation && i < n->input_count; i++)
            feeds_map[n->inputs[i]->id] = true;
        const linear_layer layer = as_linear_layer(n->outputs[0]);
        // Parameters exist from the start, so the merged layer can take the first one's place.
        if (layer.x && !feeds_map[n->outputs[0]->id] && is_parameter(layer.weight) &&
            is_parameter(layer.bias) && n->scope.layer && layer.weight->place.rows % 4 == 0)
            GRAPH_PUSH(g, found, (candidate){.layer = layer, .result = n->outputs[0], .at = at});
    }
    return found; // The last first.
}

// Appends the merged form of `first` and of the later candidates like it, if there are any.
static bool merge_with_later(graph *g, candidate_list candidates, candidate *first, node_list *old)
{
    tensor_list weights = {0}, biases = {0};
    LIST(candidate *) members = {0};
    const linear_layer lead = first->layer;
    for (candidate *c = first + 1;
         c-- > candidates.items &&
         (!old->items[c->at] || old->items[c->at]->scope.layer == g->scope.layer);) {
        if (!old->items[c->at] || c->layer.x != lead.x || !c->layer.bias != !lead.bias)
            continue;
        GRAPH_PUSH(g, members, c);
        GRAPH_PUSH(g, weights, c->layer.weight);
        GRAPH_PUSH(g, biases, c->layer.bias);
    }
    if (members.count < 2 || graph_failed(g))
        return false;

    tensor *weight = op_concat(g, weights.items, weights.count, ALONG_ROWS);
    tensor *bias = lead.bias ? op_concat(g, biases.items, biases.count, ALONG_COLS) : NULL;
    tensor *whole = op_linear(g, lead.x, weight, bias);
    uint32_t first_col = 0;
    LIST_EACH (member, members) {
        tensor *result = (*member)->result;
        const tensor *part = op_slice(g, whole, ALONG_COLS, first_col, result->place.cols);
        if (!part)
            break;
        result->producer = part->producer;
        result->producer->outputs[0] = result;
        old->items[(*member)->at] = NULL;
        first_col += result->place.cols;
    }
    return true;
}

void merge_products(graph *g)
{
    const candidate_list candidates = find_candidates(g);
    const scope outer = g->scope;
    node_list old = g->nodes;
    g->nodes = (node_list){0};
    size_t left = candidates.count;
    for (size_t at = 0; at < old.count && !graph_failed(g); at++) {
        candidate *here =
            left && candidates.items[left - 1].at == at ? &candidates.items[--left] : NULL;
        if (!old.items[at])
            continue;
        g->scope = old.items[at]->scope;
        if (!here || !merge_with_later(g, candidates, here, &old))
            GRAPH_PUSH(g, g->nodes, old.items[at]);
    }
    g->scope = outer;
}
