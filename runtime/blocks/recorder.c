// Calling a block, and checking what it gives back.
#include "blocks/host.h"

recorder recorder_start(graph *g, const block_spec *block, const tfvk_settings *settings,
                        bool training)
{
    return (recorder){.rec = {&host_calls},
                      .graph = g,
                      .block = block,
                      .settings = settings,
                      .training = training,
                      .loss_options.chunk_bytes = UINT64_MAX,
                      .prefix = ""};
}

typedef tfvk_tensor (*block_callback)(tfvk_rec *rec, const tfvk_layer *layer);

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
    const tfvk_tensor result = callback(&r->rec, &layer);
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
    return call_block(r, r->block->plugin->block.record, index, input, "the layer's input");
}

tensor *record_embedded(recorder *r, tensor *x)
{
    const block_callback callback = r->block->plugin->block.embedded;
    if (!callback)
        return x;
    r->prefix = r->stack;
    return call_block(r, callback, 0, x, "the embedded tokens");
}

tensor *record_logits(recorder *r, tensor *logits, uint32_t first, bool again)
{
    if (graph_failed(r->graph))
        return NULL;
    r->reuses_parameters = again;
    r->logit_rows = (row_run){.first = first, .count = logits->place.rows};
    tensor *changed = call_block(r, r->block->plugin->block.logits, r->settings->layers - 1, logits,
                                 "the logits");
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
