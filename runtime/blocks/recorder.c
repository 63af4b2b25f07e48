// Calling a block, and checking what it gives back.
#include "blocks/host.h"

recorder recorder_start(graph *g, const block_spec *block, const tfvk_settings *settings,
                        bool training)
{
    block_spec *base = block->base_plugin ? graph_alloc(g, 1, sizeof *base) : NULL;
    if (base)
        *base = base_of(block);
    return (recorder){.rec = {&host_calls},
                      .graft.base = base,
                      .graph = g,
                      .block = block,
                      .settings = settings,
                      .training = training,
                      .loss_options.chunk_bytes = UINT64_MAX,
                      .prefix = ""};
}

static tensor *call_block(recorder *r, block_callback callback, uint32_t index, tensor *input,
                          const char *input_name)
{
    graph *g = r->graph;
    if (graph_failed(g))
        return NULL;
    r->layer_index = index;
    set_lineage(r, input, (lineage){.hash = mix_hashes(r->layers_done, index), .name = input_name});
    set_lineage(r, r->encoded, (lineage){.hash = 1, .name = "the encoder's output"});
    tfvk_settings told = *r->settings;
    told.task = is_encoder(&told) ? TFVK_TASK_MASKED : told.task;
    const tfvk_layer layer = {.struct_size = sizeof layer,
                              .index = index,
                              .settings = &told,
                              .input = handle_of(input),
                              .encoded = handle_of(r->encoded)};
    const tfvk_tensor result =
        r->call_through ? r->call_through(r, callback, &layer) : callback(&r->rec, &layer);
    r->prefix = "";
    r->reuses_parameters = false;

    call c = call_start(&r->rec, "the layer's result");
    tensor *output = call_tensor(&c, result);
    r->fingerprint = mix_hashes(r->fingerprint, lineage_of(r, output).hash);
    if (r->routing.routes.experts)
        return graph_fail(g, "the rows that it routed to experts are never combined");
    if (output && !shape_equal(output->shape, input->shape))
        return graph_fail(g, "its result is %s, not %s like its input", tensor_text(r, output).text,
                          shape_text(input->shape).text);
    return output;
}

tensor *record_layer(recorder *r, uint32_t index, tensor *input)
{
    graph *g = r->graph;
    g->scope = (scope){.part = "other", .layer = ++r->layers_done, .on_source = g->scope.on_source};
    record_names_of_layer(r, index);
    if (r->graft.base)
        study_base_layer(r, index);
    return call_block(r, r->block->plugin->block.record, index, input, "the layer's input");
}

// The base's callback comes before the block's own.
static tensor *call_hooks(recorder *r, bool for_logits, uint32_t index, tensor *x, const char *name)
{
    const block_spec *const owners[] = {r->graft.base, r->block};
    const bool again = r->reuses_parameters;
    ARRAY_EACH (owner, owners, COUNT_OF(owners)) {
        const tfvk_block *block = *owner ? &(*owner)->plugin->block : NULL;
        const block_callback callback = !block       ? NULL
                                        : for_logits ? block->logits
                                                     : block->embedded;
        r->graft.in_base = owner == owners;
        r->prefix = for_logits ? "" : r->stack;
        r->reuses_parameters = again;
        x = callback ? call_block(r, callback, index, x, name) : x;
    }
    r->prefix = "";
    r->reuses_parameters = false;
    return x;
}

tensor *record_embedded(recorder *r, tensor *x)
{
    return call_hooks(r, false, 0, x, "the embedded tokens");
}

bool has_logits_callback(const recorder *r)
{
    return r->block->plugin->block.logits || (r->graft.base && r->graft.base->plugin->block.logits);
}

tensor *record_logits(recorder *r, tensor *logits, uint32_t first, bool again)
{
    if (graph_failed(r->graph))
        return NULL;
    r->reuses_parameters = again;
    r->logit_rows = (row_run){.first = first, .count = logits->place.rows};
    tensor *changed = call_hooks(r, true, r->settings->layers - 1, logits, "the logits");
    r->logit_rows = (row_run){0};
    return changed;
}

tensor *record_dropout(recorder *r, tensor *x)
{
    return r->always_drops || (r->training && r->settings->dropout > 0) ? op_dropout(r->graph, x)
                                                                        : x;
}

tensor *record_without_gradient(recorder *r, tensor *x)
{
    if (graph_failed(r->graph) || !r->held)
        return x;
    tensor *stored = kv_cache_tensor(r->held, r->graph, r->held_count++, x->shape, PRECISION_F32);
    if (stored && !r->replays)
        op_copy_to(r->graph, x, stored);
    return r->replays ? stored : x;
}
