// Each reader of a quantized matrix gets a widened copy of its own, just before it runs, so that no
// more than a few are ever in memory.
#include "compiler/graph/cut.h"
#include "compiler/passes/passes.h"
#include "ops/layout/layout.h"
#include "ops/quantized/quantized.h"

// Some rows of a quantized matrix are a quantized matrix.
static bool slice_codes(graph *g, const node *n)
{
    const tensor *whole = n->inputs[0];
    if (n->op->lower != lower_slice || !whole->codes ||
        ((const cut *)n->attributes)->along != ALONG_ROWS)
        return false;
    tensor *part = n->outputs[0];
    part->codes = op_slice(g, whole->codes, ALONG_ROWS, ((const cut *)n->attributes)->first,
                           part->place.rows);
    part->bits = whole->bits;
    return true;
}

void dequantize_weights(graph *g, const gpu_info *device)
{
    const node_list old = g->nodes;
    g->nodes = (node_list){0};
    LIST_EACH (each, old) {
        node *n = *each;
        g->scope = n->scope;
        if (graph_failed(g) || (n->input_count && slice_codes(g, n)))
            continue;
        multiply_by_codes(g, device, n);
        ARRAY_EACH (input, n->inputs, n->input_count)
            if ((*input)->codes)
                *input = op_dequantize(g, *input);
        GRAPH_PUSH(g, g->nodes, n);
    }
    g->nodes.count = graph_failed(g) ? 0 : g->nodes.count;
    g->scope = (scope){0};
}
