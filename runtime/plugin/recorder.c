#include "plugin/host.h"

#include "ops/ops.h"

#include <math.h>
#include <string.h>

recorder recorder_start(graph *g, const block_spec *block, const tfvk_settings *settings,
                        bool training)
{
    return (recorder){.rec = {&host_calls},
                      .graph = g,
                      .block = block,
                      .settings = settings,
                      .training = training};
}

tensor *record_layer(recorder *r, uint32_t index, tensor *input)
{
    graph *g = r->graph;
    if (graph_failed(g))
        return NULL;
    g->scope = (scope){.part = "other", .layer = ++r->layers_done, .on_source = g->scope.on_source};
    if (!(r->prefix = arena_format(&g->memory, "%slayers.%u.", r->stack, index)))
        graph_out_of_memory(g);
    const tfvk_layer layer = {.struct_size = sizeof layer,
                              .index = index,
                              .settings = r->settings,
                              .input = handle_of(input),
                              .encoded = handle_of(r->encoded)};
    tensor *output =
        tensor_of(&r->rec, r->block->plugin->block.record(&r->rec, &layer), "the layer's result");
    if (output && !shape_equal(output->shape, input->shape))
        return graph_fail(g, "its result is %s, not %s like its input",
                          shape_text(output->shape).text, shape_text(input->shape).text);
    return output;
}

static bool is_declared(const recorder *r, const char *name)
{
    for (size_t i = r->parameters.count;
         i-- > 0 && r->parameters.items[i].layer == r->graph->scope.layer;)
        if (strcmp(r->parameters.items[i].name, name) == 0)
            return true;
    return false;
}

static bool is_printable(const char *name)
{
    for (const char *c = name; *c; c++)
        if (*c <= ' ' || *c > '~')
            return false;
    return *name && strlen(name) < 80;
}

static bool are_inits_sound(const tfvk_param_desc *desc)
{
    uint64_t rows = 0;
    for (const tfvk_init *init = desc->init; init < desc->init + TFVK_MAX_INITS; init++) {
        rows += init->rows;
        if (!isfinite(init->mean) || !isfinite(init->std) || init->std < 0)
            return false;
    }
    return rows <= desc->shape.dims[0];
}

tensor *record_parameter(recorder *r, const tfvk_param_desc *desc)
{
    graph *g = r->graph;
    if (!desc->name || !is_printable(desc->name))
        return graph_fail(g,
                          "a parameter needs a name of under 80 ASCII characters, with no spaces");
    const uint32_t layer = g->scope.layer;
    parameter p = {
        .name = arena_format(&g->memory, "%s%s", layer ? r->prefix : "", desc->name),
        .shape = desc->shape,
        .decays = desc->shape.rank == 2 && !(desc->flags & TFVK_PARAM_NO_DECAY),
        .layer = layer,
    };
    memcpy(p.init, desc->init, sizeof p.init);
    // What follows a parameter belongs to its part: "attn" for attn.qkv.weight, "norm" for norm1.
    const char *part = layer ? arena_format(&g->memory, "%.*s",
                                            (int)strcspn(desc->name, "._0123456789"), desc->name)
                             : g->scope.part;
    if (!p.name || !part) {
        graph_out_of_memory(g);
        return NULL;
    }
    if (is_declared(r, p.name))
        return graph_fail(g, "parameter %s is declared twice", desc->name);
    if (g->scope.custom)
        return graph_fail(
            g, "parameter %s is declared inside a custom operation; pass it in as an input",
            desc->name);
    if (!are_inits_sound(desc))
        return graph_fail(
            g, "parameter %s: its initial values are not finite, or cover more rows than it has",
            desc->name);

    p.part = g->scope.part = part;
    tensor *t = graph_tensor(g, desc->shape);
    GRAPH_PUSH(g, r->parameters, p);
    GRAPH_PUSH(g, r->parameter_tensors, t);
    return t;
}

tensor *record_norm(recorder *r, const char *name, tensor *x)
{
    if (graph_failed(r->graph))
        return NULL;
    const tfvk_shape shape = TFVK_SHAPE(shape_cols(x->shape));
    const bool centred = r->settings->norm == TFVK_NORM_LAYER;
    tensor *weight = record_parameter(r, TFVK_PARAM(.name = text_format("%s.weight", name).text,
                                                    .shape = shape, .init = {{.mean = 1}}));
    tensor *bias = centred && r->settings->bias
                       ? record_parameter(r, TFVK_PARAM(.name = text_format("%s.bias", name).text,
                                                        .shape = shape))
                       : NULL;
    return op_norm(r->graph, x, weight, bias, centred, r->settings->norm_eps);
}

tensor *record_dense(recorder *r, const char *name, tensor *x, uint32_t channels, double std)
{
    if (graph_failed(r->graph))
        return NULL;
    tensor *weight = record_parameter(
        r, TFVK_PARAM(.name = text_format("%s.weight", name).text,
                      .shape = TFVK_SHAPE(channels, shape_cols(x->shape)), .init = {{.std = std}}));
    tensor *bias = r->settings->bias
                       ? record_parameter(r, TFVK_PARAM(.name = text_format("%s.bias", name).text,
                                                        .shape = TFVK_SHAPE(channels)))
                       : NULL;
    return op_linear(r->graph, x, weight, bias);
}

tensor *record_history(recorder *r, tensor *x, precision format)
{
    if (graph_failed(r->graph))
        return NULL;
    if (x->shape.rank != 3)
        return graph_fail(r->graph, "a history is of [batch, length, channels], not %s",
                          shape_text(x->shape).text);
    if (!is_decoding(r))
        return x;
    const tfvk_shape all = TFVK_SHAPE(x->shape.dims[0], r->history->capacity, x->shape.dims[2]);
    return op_append(r->graph, x,
                     history_tensor(r->history, r->graph, r->histories++, all, format));
}

tensor *record_source_history(recorder *r, tensor *x, precision format)
{
    if (graph_failed(r->graph) || !is_decoding(r))
        return x;
    tensor *stored = history_tensor(r->history, r->graph, r->histories++, x->shape, format);
    return stored && r->stores_source ? op_copy_to(r->graph, x, stored) : stored;
}

tensor *record_dropout(recorder *r, tensor *x)
{
    return r->training && r->settings->dropout > 0 ? op_dropout(r->graph, x) : x;
}
