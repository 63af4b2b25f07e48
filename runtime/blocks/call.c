#include "blocks/call.h"

#include <math.h>

lineage lineage_of(const recorder *r, const tensor *t)
{
    return t && t->id < r->lineages.count ? r->lineages.items[t->id] : (lineage){0};
}

void set_lineage(recorder *r, const tensor *t, lineage value)
{
    while (t && !graph_failed(r->graph) && r->lineages.count <= t->id)
        GRAPH_PUSH(r->graph, r->lineages, (lineage){0});
    if (t && !graph_failed(r->graph))
        r->lineages.items[t->id] = value;
}

label tensor_text(const recorder *r, const tensor *t)
{
    const lineage own = lineage_of(r, t);
    return text_format("%s%.40s %s", own.derived ? "a value from " : "",
                       own.name ? own.name : "a tensor", shape_text(t->shape).text);
}

call call_start(tfvk_rec *rec, const char *name)
{
    recorder *r = recorder_of(rec);
    r->awaits_blame = false;
    return (call){.recorder = r,
                  .graph = r->graph,
                  .name = name,
                  .hash = hash_bytes(name, strlen(name)),
                  .too_late = graph_failed(r->graph)};
}

// The result goes by the name of its first operand that has one.
static lineage inherited(const call *c)
{
    ARRAY_EACH (t, c->given, c->given_count)
        if (lineage_of(c->recorder, *t).name)
            return (lineage){.hash = c->hash,
                             .name = lineage_of(c->recorder, *t).name,
                             .derived = true,
                             .id_bound = c->id_bound};
    return (lineage){.hash = c->hash, .id_bound = c->id_bound};
}

tfvk_tensor call_end(call *c, tensor *result)
{
    recorder *r = c->recorder;
    if (!graph_failed(c->graph) && !lineage_of(r, result).hash)
        set_lineage(r, result, inherited(c));
    if (!graph_failed(c->graph) && result)
        r->digest = mix_hashes(
            mix_hashes(r->digest, c->hash),
            hash_bytes(result->shape.dims, result->shape.rank * sizeof *result->shape.dims));
    if (!graph_failed(c->graph))
        return handle_of(result);

    r->awaits_blame = !c->too_late;
    for (uint32_t i = 0; !c->too_late && i < c->given_count; i++)
        error_append(&c->graph->error, "%s%s",
                     i == 0                    ? text_format("; %s was given ", c->name).text
                     : i + 1 == c->given_count ? " and "
                                               : ", ",
                     tensor_text(r, c->given[i]).text);
    return handle_of(NULL);
}

tensor *call_tensor(call *c, tfvk_tensor handle)
{
    recorder *r = c->recorder;
    if (graph_failed(c->graph) || handle.id == 0 || handle.id > c->graph->tensors.count)
        return graph_fail(c->graph, "%s: the tensor is null, or not one of this recording",
                          c->name);
    tensor *t = c->graph->tensors.items[handle.id - 1];
    r->read_encoded |= t == r->encoded;
    c->hash = mix_hashes(c->hash, lineage_of(r, t).hash);
    if (c->given_count < MAX_NAMED_TENSORS)
        c->given[c->given_count++] = t;
    return t;
}

tensor *call_optional(call *c, tfvk_tensor handle)
{
    return handle.id ? call_tensor(c, handle) : NULL;
}

tensor *call_tokens(call *c, tfvk_tensor handle)
{
    const stack_tokens *own = &c->recorder->tokens;
    tensor *t = call_tensor(c, handle);
    if (t && !shape_equal(t->shape, TFVK_SHAPE(own->batch, own->length, t->place.cols)))
        return graph_fail(c->graph,
                          "%s needs the layer's own batch and length, [%u, %u, channels], since "
                          "the mask and the positions are theirs",
                          c->name, own->batch, own->length);
    return t;
}

void call_bytes(call *c, const void *data, size_t size)
{
    c->hash = mix_hashes(c->hash, hash_bytes(data, size));
}

// As a float, so that the last bits of another machine's pow() or sqrt() do not count.
void call_number(call *c, const char *name, double value)
{
    if (isnan(value))
        graph_fail(c->graph, "%s: its %s is not a number", c->name, name);
    if (value == 0)
        return;
    call_bytes(c, name, strlen(name));
    call_bytes(c, &(float){(float)value}, sizeof(float));
}

bool call_accepts(const call *c, tfvk_status status, const tfvk_error *fault)
{
    if (status != TFVK_OK)
        graph_fail(c->graph, "%s", fault->message);
    return status == TFVK_OK;
}
