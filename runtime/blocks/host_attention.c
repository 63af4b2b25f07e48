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
        {"key_bias", d->key_bias.id != 0, 1, 1, true},
        {"segments", d->segments.id != 0, 1, 1, true},
        {"pool", d->pool, 1, MAX_WINDOW, true},
        {"block", d->block, 1, MAX_WINDOW, true},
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
    if (d->pool &&
        (d->window || d->alibi || d->bias.id || d->key_bias.id || d->segments.id || d->block))
        graph_fail(c->graph, "pooled keys are not tokens, so they take no window, alibi, bias, "
                             "key_bias, segments or block");
    if (!d->block != !d->chosen.id)
        graph_fail(c->graph, "attention's block and chosen go together");
    if (d->reserved)
        graph_fail(
            c->graph,
            "its tfvk_attention_desc sets a field that this tfvk does not have; update tfvk");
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

bool uses_rope(const recorder *r, const tfvk_attention_desc *d)
{
    return !d->cross && !d->no_rope &&
           (r->settings->positions == TFVK_POSITIONS_ROPE || d->rope_base > 0 ||
            d->rope_share > 0 || d->rope_scaling > 0 || d->rope_pair_scalings || d->rope_pairs);
}

rotary rotary_of(call *c, const tfvk_attention_desc *d, uint32_t d_head)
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
    if (graph_failed(r->graph) || !how->scalings)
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

// A call of attention, with its tensors.
typedef struct attending {
    tfvk_attention_desc desc;
    tensor *q, *k, *v;
    attention_options options;
} attending;

// Marks each query's chosen blocks, among all that its keys can have.
static tensor *mark_blocks(call *c, const attending *a, tensor *chosen)
{
    const recorder *r = c->recorder;
    const uint32_t kv_heads = MAX(a->k->place.cols / a->options.d_head, 1),
                   blocks = DIV_UP(position_count(r), a->desc.block);
    const tfvk_shape wanted =
        TFVK_SHAPE(a->q->shape.dims[0], a->q->shape.dims[1], kv_heads, chosen->place.cols);
    if (!shape_equal(chosen->shape, wanted))
        return graph_fail(c->graph,
                          "chosen is [batch, length, heads of keys, any number], such as %s",
                          shape_text(wanted).text);
    tensor *marks = op_scatter(c->graph, op_number(c->graph, 1), chosen, blocks);
    return op_reshape(c->graph, marks, shape_with_cols(a->q->shape, kv_heads * blocks));
}

static bool take_call(call *c, const tfvk_attention_desc *given, bool needs_values, attending *a)
{
    const recorder *r = c->recorder;
    tfvk_attention_desc *d = &a->desc;
    tfvk_error fault;
    call_accepts(c, READ_SIZED(tfvk_attention_desc, cross, d, given, &fault), &fault);
    take_usual_options(r, d);
    take_options(c, d);
    a->q = take_sequence(c, d->q, false);
    a->k = take_sequence(c, d->k, d->cross);
    a->v = needs_values ? take_sequence(c, d->v, d->cross) : NULL;
    if (a->q && d->heads && a->q->place.cols % d->heads)
        graph_fail(c->graph, "q's %u channels do not make %u heads", a->q->place.cols, d->heads);
    if (!a->q || !a->k || graph_failed(c->graph))
        return false;

    const uint32_t d_head = d->heads ? a->q->place.cols / d->heads : r->settings->d_head;
    a->options = (attention_options){
        .d_head = d_head,
        .scale = d->scale > 0              ? d->scale
                 : r->settings->attn_scale ? 1 / sqrt(d_head)
                                           : 1,
        .dropout = r->training && r->settings->dropout > 0,
        .other_length = d->cross || d->pool || is_decoding(r),
        .unmasked = d->cross || !is_causal(r),
        .rule = {.window = d->window,
                 .sink_tokens = d->sink_tokens,
                 .cap = (float)d->soft_cap,
                 .alibi = d->alibi != 0,
                 .bias_ahead = d->bias_ahead,
                 .block = d->block,
                 .pool = d->pool},
    };
    tensor **extras = a->options.extras;
    extras[DISTANCE_BIAS] = call_optional(c, d->bias);
    extras[SINKS] = call_optional(c, d->sinks);
    extras[KEY_BIAS] = d->key_bias.id ? call_tokens(c, d->key_bias) : NULL;
    extras[SEGMENTS] = d->segments.id ? call_tokens(c, d->segments) : NULL;
    tensor *chosen = call_optional(c, d->chosen);
    extras[CHOSEN_BLOCKS] = chosen ? mark_blocks(c, a, chosen) : NULL;
    return !graph_failed(c->graph);
}

static tensor *as_keys(recorder *r, const tfvk_attention_desc *d, tensor *x, precision format)
{
    if (!x)
        return NULL;
    const recent_tokens seen = {.span = d->window, .pinned = d->sink_tokens, .format = format};
    x = d->cross ? record_source_cache(r, x, format) : record_recent(r, x, seen);
    return d->pool ? op_pool(r->graph, x, d->pool) : x;
}

// Turns the queries and keys, and in decoding joins the keys' side to the KV cache.
static void prepare(call *c, attending *a)
{
    recorder *r = c->recorder;
    graph *g = c->graph;
    const tfvk_attention_desc *d = &a->desc;
    if (uses_rope(r, d)) {
        const rotary how = rotary_of(c, d, a->options.d_head);
        tensor *angles = angles_for(r, &how);
        a->q = op_rope(g, a->q, angles, how.turned);
        a->k = op_rope(g, a->k, angles, how.turned);
    }
    a->k = as_keys(r, d, a->k, g->precision);
    a->v = as_keys(r, d, a->v, g->precision);
    for (attention_extra each = KEY_BIAS; each <= SEGMENTS; each++)
        a->options.extras[each] = as_keys(r, d, a->options.extras[each], PRECISION_F32);
    a->options.keys_wrap =
        recent_tokens_wrap(r, (recent_tokens){.span = d->window, .pinned = d->sink_tokens});
    r->reach = MAX(r->reach, 2 * MAX(d->pool, d->block));
    g->scope.part = d->cross ? "cross" : "attn";
}

tfvk_tensor host_attention(tfvk_rec *rec, const tfvk_attention_desc *given)
{
    grafting *graft = &recorder_of(rec)->graft;
    if (graft->in_base && graft->attend && given)
        return call_own_attend(recorder_of(rec), given);
    call c = call_start(rec, "attention");
    attending a;
    if (!take_call(&c, given, true, &a))
        return call_end(&c, NULL);
    prepare(&c, &a);
    if (graft->in_base && !graph_failed(c.graph)) {
        graft->usual = a.desc;
        if (a.desc.rope_pair_scalings)
            graft->usual.rope_pair_scalings =
                graph_copy(c.graph, a.desc.rope_pair_scalings, a.desc.rope_pairs * sizeof(double));
    }
    const bool on_source = c.graph->scope.on_source;
    c.graph->scope.on_source |= a.desc.cross != 0;
    tensor *result = op_attention(c.graph, a.q, a.k, a.v, a.options);
    c.graph->scope.on_source = on_source;
    return call_end(&c, result);
}

tfvk_tensor host_block_weights(tfvk_rec *rec, const tfvk_attention_desc *given)
{
    call c = call_start(rec, "block_weights");
    attending a;
    if (!take_call(&c, given, false, &a) || !a.desc.pool || a.desc.sinks.id || a.desc.soft_cap != 0)
        return call_end(
            &c, graph_fail(c.graph, "block_weights needs pool, and takes no sinks or soft_cap"));
    prepare(&c, &a);
    return call_end(
        &c, record_without_gradient(c.recorder, op_block_weights(c.graph, a.q, a.k, a.options)));
}
