#include "compiler/passes/fusion.h"

#include "base/numbers.h"

uint32_t reads_of(const node *n, const tensor *t)
{
    uint32_t reads = 0;
    ARRAY_EACH (input, n->inputs, n->input_count)
        reads += *input == t;
    return reads;
}

bool have_same_size(const tensor *a, const tensor *b)
{
    return a->place.rows == b->place.rows && a->place.cols == b->place.cols;
}

uint32_t inputs_made_at(const fuser *f, const node *n)
{
    uint32_t at = 0;
    ARRAY_EACH (input, n->inputs, n->input_count)
        at = MAX(at, f->usages[(*input)->id].made_at);
    return at;
}

uint32_t earliest_host(const fuser *f, uint32_t at)
{
    enum { LOOK_BACK = 96 }; // About a layer's backward pass.
    const uint32_t made_at = inputs_made_at(f, f->graph->nodes.items[at - 1]);
    return MAX(made_at, MAX(at, LOOK_BACK + 1) - LOOK_BACK);
}

uint8_t value_of(node *host, tensor *t)
{
    for (uint32_t i = 0; i < host->epilogue.output_count; i++)
        if (epilogue_outputs(host)[i] == t)
            return host->epilogue.outputs[i];
    for (uint32_t i = 0; i < host->op->shown_inputs; i++)
        if (host->inputs[i] == t)
            return (uint8_t)(VALUE_SHOWN + i);
    for (uint32_t i = 0; i < host->epilogue.input_count; i++)
        if (epilogue_inputs(host)[i] == t)
            return (uint8_t)(VALUE_INPUT + i);
    if (host->epilogue.input_count == EPILOGUE_MAX_INPUTS || host->input_count == NODE_MAX_INPUTS)
        return VALUE_NONE;
    host->inputs[host->input_count++] = t;
    return (uint8_t)(VALUE_INPUT + host->epilogue.input_count++);
}

void drop_stores_for(const fuser *f, node *host, const node *guest)
{
    tensor **outputs = host->outputs + own_output_count(host);
    uint32_t count = 0;
    for (uint32_t i = 0; i < host->epilogue.output_count; i++) {
        tensor *t = outputs[i];
        outputs[i] = NULL;
        if (t->kept || f->usages[t->id].reads > reads_of(guest, t)) {
            outputs[count] = t;
            host->epilogue.outputs[count++] = host->epilogue.outputs[i];
        }
    }
    host->output_count -= host->epilogue.output_count - count;
    host->epilogue.output_count = count;
}

void settle(const fuser *f, uint32_t at, const node *grown, const node *host, const node *guest)
{
    ARRAY_EACH (t, guest->inputs, guest->input_count)
        f->usages[(*t)->id].reads--;
    for (uint32_t i = 0; i < grown->input_count; i++) {
        usage *use = &f->usages[grown->inputs[i]->id];
        use->reads += i >= host->input_count;
        use->last_read_at = MAX(use->last_read_at, at);
    }
    node *place = f->graph->nodes.items[at - 1];
    *place = *grown;
    ARRAY_EACH (t, epilogue_outputs(place), place->epilogue.output_count) {
        (*t)->producer = place;
        f->usages[(*t)->id].made_at = at;
    }
}
