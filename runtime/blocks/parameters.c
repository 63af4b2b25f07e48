// Declaring parameters, and the layers that have their own.
#include "blocks/recorder.h"

#include <math.h>
#include <string.h>

enum { MAX_LR_SCALE = 1000000 };

void record_names_of_layer(recorder *r, uint32_t index)
{
    const char *prefix = arena_format(&r->graph->memory, "%slayers.%u.", r->stack, index);
    if (prefix)
        r->prefix = prefix;
    else
        graph_out_of_memory(r->graph);
}

// A layer's own parameters are the last ones, so it need not look through all.
static tensor *find_declared(const recorder *r, const char *name)
{
    const uint32_t layer = r->graph->scope.layer;
    for (size_t i = r->parameters.count; i-- > 0;) {
        if (layer && !r->reuses_parameters && r->parameters.items[i].layer &&
            r->parameters.items[i].layer != layer)
            break;
        if (strcmp(r->parameters.items[i].name, name) == 0)
            return r->parameter_tensors.items[i];
    }
    return NULL;
}

static tensor *reuse(const recorder *r, const parameter *p)
{
    tensor *t = find_declared(r, p->name);
    if (!t)
        return graph_fail(r->graph, "it shares parameter %s, which was never declared", p->name);
    if (!shape_equal(t->shape, p->shape))
        return graph_fail(r->graph, "it shares parameter %s as %s, and that is %s", p->name,
                          shape_text(p->shape).text, shape_text(t->shape).text);
    return t;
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
        .name = arena_format(&g->memory, "%s%s", r->prefix, desc->name),
        .shape = desc->shape,
        .decays = (desc->shape.rank == 2 || desc->flags & TFVK_PARAM_DECAY) &&
                  !(desc->flags & TFVK_PARAM_NO_DECAY),
        .lr_scale = desc->lr_scale != 0 ? desc->lr_scale : 1,
        .frozen = desc->flags & TFVK_PARAM_FROZEN,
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
    if (graph_failed(g))
        return NULL;
    if (!r->reuses_parameters && find_declared(r, p.name))
        return graph_fail(g, "parameter %s is declared twice", desc->name);
    if (g->scope.custom)
        return graph_fail(
            g, "parameter %s is declared inside a custom operation; pass it in as an input",
            desc->name);
    if (!are_inits_sound(desc))
        return graph_fail(
            g, "parameter %s: its initial values are not finite, or cover more rows than it has",
            desc->name);

    if (!(p.lr_scale > 0 && p.lr_scale <= MAX_LR_SCALE))
        return graph_fail(g, "parameter %s: its lr_scale must be above 0 and at most %d, not %g",
                          desc->name, MAX_LR_SCALE, p.lr_scale);
    p.part = g->scope.part = part;
    tensor *t = graph_tensor(g, desc->shape);
    if (t && r->reuses_parameters)
        return reuse(r, &p);
    GRAPH_PUSH(g, r->parameters, p);
    GRAPH_PUSH(g, r->parameter_tensors, t);
    return t;
}

tensor *record_table(recorder *r, const char *name, uint32_t rows)
{
    return record_parameter(r, TFVK_PARAM(.name = name,
                                          .shape = TFVK_SHAPE(rows, r->settings->d_model),
                                          .init = {{.std = 0.02}}));
}

tensor *record_head_weight(recorder *r)
{
    if (r->settings->tie_embeddings || r->head_weight)
        return r->head_weight ? r->head_weight : r->token_table;
    const recorder inside = *r;
    const scope outer = r->graph->scope;
    r->prefix = "";
    r->reuses_parameters = false;
    r->graph->scope = (scope){.part = "head"};
    r->head_weight = record_table(r, "head.weight", r->settings->vocab);
    r->prefix = inside.prefix;
    r->reuses_parameters = inside.reuses_parameters;
    r->graph->scope = outer;
    return r->head_weight;
}

tensor *record_norm_like(recorder *r, const tfvk_norm_desc *desc, tensor *x)
{
    graph *g = r->graph;
    if (graph_failed(g))
        return NULL;
    const tfvk_shape shape = TFVK_SHAPE(shape_cols(x->shape));
    const bool centred = desc->kind == TFVK_NORM_LAYER;
    if (!desc->name)
        return op_norm(g, x, op_filled_row(g, *shape.dims, 1), NULL, centred, desc->eps);
    tensor *weight =
        record_parameter(r, TFVK_PARAM(.name = text_format("%s.weight", desc->name).text,
                                       .shape = shape, .init = {{.mean = 1}}));
    tensor *bias =
        centred && r->settings->bias
            ? record_parameter(
                  r, TFVK_PARAM(.name = text_format("%s.bias", desc->name).text, .shape = shape))
            : NULL;
    return op_norm(g, x, weight, bias, centred, desc->eps);
}

tensor *record_norm(recorder *r, const char *name, tensor *x)
{
    const tfvk_settings *s = r->settings;
    return record_norm_like(r, TFVK_NORM(.name = name, .kind = s->norm, .eps = s->norm_eps), x);
}

bool is_routed(const recorder *r, const tensor *x)
{
    return r->routing.gates && x->shape.rank == 2 && x->place.rows == r->routing.gates->place.rows;
}

tensor *record_product(recorder *r, tensor *x, tensor *weight, tensor *bias)
{
    if (!graph_failed(r->graph) && is_routed(r, x) && weight->shape.rank == 3)
        return op_expert_linear(r->graph, &r->routing.routes, x, weight, bias);
    return op_linear(r->graph, x, weight, bias);
}

// The adapters come first, so that adding them fuses into the large product.
tensor *record_linear(recorder *r, tensor *x, tensor *weight, tensor *bias)
{
    const bool fits =
        !graph_failed(r->graph) && weight->shape.rank >= 2 && weight->place.cols == x->place.cols;
    tensor *added = fits ? record_adapters(r, x, weight) : NULL,
           *y = record_product(r, x, weight, bias);
    return added ? op_add(r->graph, y, added) : y;
}

tensor *record_dense(recorder *r, const char *name, tensor *x, uint32_t channels, double std)
{
    if (graph_failed(r->graph))
        return NULL;
    const uint32_t experts = is_routed(r, x) ? r->routing.routes.experts : 0, in = x->place.cols;
    tensor *weight = record_parameter(
        r,
        TFVK_PARAM(.name = text_format("%s.weight", name).text, .flags = TFVK_PARAM_DECAY,
                   .shape = experts ? TFVK_SHAPE(experts, channels, in) : TFVK_SHAPE(channels, in),
                   .init = {{.std = std}}));
    tensor *bias =
        r->settings->bias
            ? record_parameter(r, TFVK_PARAM(.name = text_format("%s.bias", name).text,
                                             .flags = TFVK_PARAM_NO_DECAY,
                                             .shape = experts ? TFVK_SHAPE(experts, channels)
                                                              : TFVK_SHAPE(channels)))
            : NULL;
    return record_linear(r, x, weight, bias);
}
