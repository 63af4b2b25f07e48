// An elementwise node joins the node that makes the last of its inputs. Its other inputs exist by
// then, so the move is always legal. This one rule fuses biases, activations, gains, residuals
// and sums of gradients into products and norms, and chains of elementwise nodes into each other.
#include "passes/passes.h"

#include "ops/ops.h"

// By tensor id.
typedef struct usage {
    uint32_t made_at; // 1 + the index of its node; 0 for none.
    uint32_t readers;
} usage;

// The value by which a node's epilogue can refer to a tensor, which becomes an input if need be.
static uint8_t value_of(node *host, tensor *t)
{
    for (uint32_t i = 0; i < host->epilogue.output_count; i++)
        if (epilogue_outputs(host)[i] == t)
            return host->epilogue.outputs[i];
    for (uint32_t i = 0; i < host->epilogue.input_count; i++)
        if (epilogue_inputs(host)[i] == t)
            return (uint8_t)(VALUE_INPUT + i);
    if (host->epilogue.input_count == EPILOGUE_MAX_INPUTS || host->input_count == NODE_MAX_INPUTS)
        return VALUE_NONE;
    host->inputs[host->input_count++] = t;
    return (uint8_t)(VALUE_INPUT + host->epilogue.input_count++);
}

static uint32_t reads_of(const node *n, const tensor *t)
{
    uint32_t reads = 0;
    for (uint32_t i = 0; i < n->input_count; i++)
        reads += n->inputs[i] == t;
    return reads;
}

static void drop_outputs_only_read_by(node *host, const node *guest, const usage *usages)
{
    tensor **outputs = host->outputs + host->output_count - host->epilogue.output_count;
    uint32_t count = 0;
    for (uint32_t i = 0; i < host->epilogue.output_count; i++) {
        tensor *t = outputs[i];
        outputs[i] = NULL;
        if (t->kept || usages[t->id].readers > reads_of(guest, t)) {
            outputs[count] = t;
            host->epilogue.outputs[count++] = host->epilogue.outputs[i];
        }
    }
    host->output_count -= host->epilogue.output_count - count;
    host->epilogue.output_count = count;
}

// `host` is a copy, which is dropped if this fails.
static bool absorb(node *host, const node *guest, const usage *usages)
{
    tensor *result = guest->outputs[0];
    epilogue_step step = guest->epilogue.steps[0];
    const view own = node_result(host)->place;
    if (host->epilogue.output_count == 0 || !epilogue_has_room(&host->epilogue, &step) ||
        own.rows != result->place.rows || own.cols != result->place.cols)
        return false;

    ARRAY_EACH (term, step.terms, TERM_COUNT)
        if (is_input(*term) && !(*term = value_of(host, guest->inputs[*term - VALUE_INPUT])))
            return false;
    drop_outputs_only_read_by(host, guest, usages);
    if (!can_store_more(host, 2)) // One store is left free, for a copy in 16 bits.
        return false;
    append_step(host, step, result);
    return true;
}

static bool fuse_into_last_producer(const node *guest, usage *usages)
{
    const tensor *last = guest->inputs[0];
    ARRAY_EACH (input, guest->inputs, guest->input_count)
        if (usages[(*input)->id].made_at > usages[last->id].made_at)
            last = *input;
    // In the forward pass, a recomputed result would wait in memory after all.
    if (!last || !last->producer || (guest->scope.recomputed && !last->producer->scope.recomputed))
        return false;
    node *host = last->producer;
    node grown = *host;
    if (!absorb(&grown, guest, usages))
        return false;

    for (uint32_t i = 0; i < guest->input_count; i++)
        usages[guest->inputs[i]->id].readers--;
    for (uint32_t i = host->input_count; i < grown.input_count; i++)
        usages[grown.inputs[i]->id].readers++;
    *host = grown;
    guest->outputs[0]->producer = host;
    usages[guest->outputs[0]->id].made_at = usages[last->id].made_at;
    return true;
}

void fuse(graph *g)
{
    usage *usages = graph_alloc(g, g->tensors.count + 1, sizeof *usages);
    if (!usages)
        return;
    for (uint32_t at = 0; at < g->nodes.count; at++) {
        const node *n = g->nodes.items[at];
        for (uint32_t i = 0; i < n->input_count; i++)
            usages[n->inputs[i]->id].readers++;
        for (uint32_t i = 0; i < n->output_count; i++)
            usages[n->outputs[i]->id].made_at = at + 1;
    }
    LIST_EACH (n, g->nodes)
        if ((*n)->op == &map_operation && fuse_into_last_producer(*n, usages))
            *n = NULL;
    graph_close_gaps(g);
}
