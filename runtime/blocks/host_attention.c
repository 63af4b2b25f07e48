// A block's call of attention: its options, its rotary positions, and its cache in decoding.
#include "base/numbers.h"
#include "blocks/host.h"

#include <math.h>

enum { MAX_WINDOW = 1 << 20 }; // The longest context.

// An option, and the range that it has unless it is 0.
typedef struct bounded {
    const char *name;
    double value, min, max;
    bool needs_distances; // Which cross-attention has not.
} bounded;

static void take_options(call *c, const tfvk_attention_desc *d)
{
    const bounded options[] = {
        {"cross", d->cross != 0, 1, 1},
        {"heads", d->heads, 1, UINT32_MAX},
        {"scale", d->scale, 1e-6, 1e6},
        {"soft_cap", d->soft_cap, 1e-6, 1e6},
        {"sinks", d->sinks.id != 0, 1, 1},
        {"no_rope", d->no_rope != 0, 1, 1},
        {"window", d->window, 1, MAX_WINDOW, true},
        {"sink_tokens", d->sink_tokens, 1, MAX_WINDOW, true},
        {"alibi", d->alibi != 0, 1, 1, true},
        {"bias", d->bias.id != 0, 1, 1, true},
        {"bias_ahead", d->bias_ahead, 1, MAX_WINDOW, true},
        {"rope_base", d->rope_base, 1, 1e18, true},
        {"rope_share", d->rope_share, 1e-6, 1, true},
        {"rope_scaling", d->rope_scaling, 1e-6, 1e6, true},
        {"rope_pairs", d->rope_pairs, 1, UINT32_MAX, true},
        {"rope_pair_scalings", d->rope_pair_scalings != NULL, 1, 1, true},
    };
    ARRAY_EACH (o, options, COUNT_OF(options)) {
        call_number(c, o->name, o->value);
        if (o->value != 0 && (o->value < o->min || o->value > o->max))
            graph_fail(c->graph, "attention's %s is %g, and must be from %g to %.7g", o->name,
                       o->value, o->min, o->max);
        if (o->value != 0 && o->needs_distances && d->cross)
            graph_fail(c->graph, "cross-attention takes no %s: its keys have no distance", o->name);
        if (o->value != 0 && d->no_rope && strncmp(o->name, "rope", strlen("rope")) == 0)
            graph_fail(c->graph, "attention has both no_rope and %s", o->name);
    }
    if (d->sink_tokens && !d->window)
        graph_fail(c->graph, "attention's sink_tokens need a window");
    if (d->bias_ahead && !d->bias.id)
        graph_fail(c->graph, "attention's bias_ahead needs a bias");
    if (d->cross && !c->recorder->encoded)
        graph_fail(c->graph,
                   "cross-attention needs tfvk_layer.encoded, which only the decoder of a "
                   "seq2seq model has");
}

// Under a causal mask, a shorter sequence hides its padding all the same.
static tensor *take_sequence(call *c, tfvk_tensor handle, bool from_source)
{
    const recorder *r = c->recorder;
    const tfvk_shape shape =
        graph_failed(c->graph) ? (tfvk_shape){0} : host_shape_of(&c->recorder->rec, handle);
    const bool has_batch = shape.rank == 3 && shape.dims[0] == r->tokens.batch;
    if (!from_source)
        return has_batch && shape.dims[1] < r->tokens.length && is_causal(r) && !is_decoding(r)
                   ? call_tensor(c, handle)
                   : call_tokens(c, handle);
    tensor *t = call_tensor(c, handle);
    if (t && !(has_batch && shape.dims[1] == r->encoded->shape.dims[1]))
        return graph_fail(c->graph,
                          "cross-attention's keys and values need the batch and the length of the "
                          "encoder's output, %s",
                          shape_text(r->encoded->shape).text);
    return t;
}

static bool uses_rope(const recorder *r, const tfvk_attention_desc *d)
{
    return !d->cross && !d->no_rope &&
           (r->settings->positions == TFVK_POSITIONS_ROPE || d->rope_base > 0 ||
            d->rope_share > 0 || d->rope_scaling > 0 || d->rope_pair_scalings || d->rope_pairs);
}

static rotary rotary_of(call *c, const tfvk_attention_desc *d, uint32_t d_head)
{
    const double share = d->rope_share > 0 ? d->rope_share : 1;
    const uint32_t turned = (uint32_t)(share * d_head + 1e-6);
    if (turned == 0 || turned % 2)
        graph_fail(c->graph,
                   "rotary positions turn pairs of channels, so they cannot turn %u of a head's %u",
                   turned, d_head);
    if (d->rope_pairs != (d->rope_pair_scalings ? turned / 2 : 0))
        graph_fail(
            c->graph,
            "%u pairs of channels turn, so rope_pair_scalings needs as many, and rope_pairs is %u",
            turned / 2, d->rope_pairs);
    double *scalings = graph_alloc(c->graph, turned / 2, sizeof *scalings);
    for (uint32_t i = 0; scalings && i < turned / 2; i++) {
        const double own = d->rope_pair_scalings ? d->rope_pair_scalings[i] : 1;
        call_number(c, "rope_pair_scalings", d->rope_pair_scalings ? own : 0);
        if (own <= 0)
            graph_fail(c->graph,
                       "attention's rope_pair_scalings must be above 0, and number %u is %g", i,
                       own);
        scalings[i] = own * (d->rope_scaling > 0 ? d->rope_scaling : 1);
    }
    return (rotary){.d_head = d_head,
                    .turned = turned,
                    .base = d->rope_base > 0 ? d->rope_base : USUAL_ROPE_BASE,
                    .scalings = scalings};
}

// Layers that turn alike share a table.
static tensor *angles_for(recorder *r, const rotary *how)
{
    if (graph_failed(r->graph))
        return NULL;
    LIST_EACH (known, r->tokens.angles)
        if (known->how.d_head == how->d_head && known->how.turned == how->turned &&
            known->how.base == how->base &&
            memcmp(known->how.scalings, how->scalings, how->turned / 2 * sizeof *how->scalings) ==
                0)
            return known->table;
    tensor *table = record_at_positions(r, rope_angles(r->graph, position_count(r), how));
    GRAPH_PUSH(r->graph, r->tokens.angles, (angle_table){.how = *how, .table = table});
    return table;
}

static tensor *attend(call *c, const tfvk_attention_desc *d, tensor *q, tensor *k, tensor *v,
                      attention_options options)
{
    recorder *r = c->recorder;
    graph *g = c->graph;
    if (uses_rope(r, d)) {
        const rotary how = rotary_of(c, d, options.d_head);
        tensor *angles = angles_for(r, &how);
        q = op_rope(g, q, angles, how.turned);
        k = op_rope(g, k, angles, how.turned);
    }
    const recent_tokens seen = {
        .span = d->window, .pinned = d->sink_tokens, .format = g->precision};
    k = d->cross ? record_source_cache(r, k, g->precision) : record_recent(r, k, seen);
    v = d->cross ? record_source_cache(r, v, g->precision) : record_recent(r, v, seen);
    options.keys_wrap = recent_tokens_wrap(r, seen);

    const bool on_source = g->scope.on_source;
    g->scope.part = d->cross ? "cross" : "attn";
    g->scope.on_source |= d->cross != 0;
    tensor *result = op_attention(g, q, k, v, options);
    g->scope.on_source = on_source;
    return result;
}

tfvk_tensor host_attention(tfvk_rec *rec, const tfvk_attention_desc *given)
{
    call c = call_start(rec, "attention");
    const recorder *r = c.recorder;
    tfvk_attention_desc d;
    tfvk_error fault;
    call_accepts(&c, READ_SIZED(tfvk_attention_desc, cross, &d, given, &fault), &fault);
    take_options(&c, &d);
    tensor *q = take_sequence(&c, d.q, false);
    tensor *k = take_sequence(&c, d.k, d.cross);
    tensor *v = take_sequence(&c, d.v, d.cross);
    tensor *bias = call_optional(&c, d.bias);
    tensor *sinks = call_optional(&c, d.sinks);
    if (q && d.heads && q->place.cols % d.heads)
        graph_fail(c.graph, "q's %u channels do not make %u heads", q->place.cols, d.heads);
    if (!q || graph_failed(c.graph))
        return call_end(&c, NULL);

    const uint32_t d_head = d.heads ? q->place.cols / d.heads : r->settings->d_head;
    const attention_options options = {
        .d_head = d_head,
        .scale = d.scale > 0               ? d.scale
                 : r->settings->attn_scale ? 1 / sqrt(d_head)
                                           : 1,
        .dropout = r->training && r->settings->dropout > 0,
        .other_length = d.cross || is_decoding(r),
        .unmasked = d.cross || !is_causal(r),
        .rule = {.window = d.window,
                 .sink_tokens = d.sink_tokens,
                 .cap = (float)d.soft_cap,
                 .alibi = d.alibi != 0,
                 .bias_ahead = d.bias_ahead},
        .bias = bias,
        .sinks = sinks,
    };
    return call_end(&c, attend(&c, &d, q, k, v, options));
}
