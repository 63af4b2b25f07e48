// A block that is grafted into a pretrained model. Where it asks for a standard part, the model's
// own block, its base, records that part.
#include "base/sized.h"
#include "blocks/call.h"
#include "blocks/host.h"

#include <tfvk/standard.h>

// The base records a whole layer of one token, into a graph of its own.
void study_base_layer(recorder *r, uint32_t index)
{
    graph g = {0};
    recorder trial = recorder_start(&g, r->graft.base, r->settings, false);
    trial.graft = (grafting){.in_base = true, .wanted = TFVK_PART_ALL};
    trial.tokens = (stack_tokens){.batch = 1, .length = 1, .ids = graph_tensor(&g, TFVK_SHAPE(1))};
    record_layer(&trial, index, graph_tensor(&g, TFVK_SHAPE(1, 1, r->settings->d_model)));
    const tfvk_attention_desc seen = trial.graft.usual;
    r->graft.is_standard = trial.graft.is_standard;
    r->graft.layout = trial.graft.layout;
    r->graft.usual = seen;
    r->graft.usual.segments = (tfvk_tensor){0};
    if (seen.rope_pair_scalings)
        r->graft.usual.rope_pair_scalings =
            graph_copy(r->graph, seen.rope_pair_scalings, seen.rope_pairs * sizeof(double));
    graph_free(&g);
}

uint32_t host_wanted_part(tfvk_rec *rec, uint32_t *layout)
{
    grafting *graft = &recorder_of(rec)->graft;
    if (graft->in_base) {
        graft->is_standard = true;
        graft->layout = *layout;
        return graft->wanted;
    }
    if (graft->is_standard && *layout == TFVK_LAYOUT_PRE)
        *layout = graft->layout;
    return TFVK_PART_ALL;
}

tfvk_tensor host_base_part(tfvk_rec *rec, const tfvk_layer *layer, uint32_t part, tfvk_tensor x,
                           tfvk_attend attend, tfvk_part activate)
{
    grafting *graft = &recorder_of(rec)->graft;
    const grafting outer = *graft;
    if (!outer.base || outer.in_base || !outer.is_standard)
        return (tfvk_tensor){0};
    const tfvk_layer own = {
        .struct_size = sizeof own, .index = layer->index, .settings = layer->settings, .input = x};
    graft->in_base = true;
    graft->wanted = part;
    graft->attend = attend;
    graft->activate = activate;
    graft->layer = &own;
    const tfvk_tensor y = outer.base->plugin->block.record(rec, &own);
    *graft = outer;
    return y;
}

tfvk_tensor call_own_attend(recorder *r, const tfvk_attention_desc *given)
{
    const grafting inner = r->graft;
    tfvk_attention_desc heads = {0};
    READ_SIZED(tfvk_attention_desc, cross, &heads, given, &(tfvk_error){0});
    r->graft.in_base = false;
    r->graft.usual = heads;
    const tfvk_tensor y = inner.attend(&r->rec, inner.layer, inner.layer->input, &heads);
    r->graft = inner;
    return y;
}

tfvk_tensor call_own_activate(recorder *r, tfvk_tensor x)
{
    r->graft.in_base = false;
    const tfvk_tensor y = r->graft.activate(&r->rec, r->graft.layer, x);
    r->graft.in_base = true;
    return y;
}

void take_usual_options(const recorder *r, tfvk_attention_desc *d)
{
    const tfvk_attention_desc *usual = &r->graft.usual;
    if (!r->graft.base || r->graft.in_base || d->cross)
        return;
    if (!d->pool && !d->window) {
        d->window = usual->window;
        d->sink_tokens = usual->sink_tokens;
    }
    d->segments = d->pool || d->segments.id ? d->segments : usual->segments;
    d->soft_cap = d->soft_cap != 0 ? d->soft_cap : usual->soft_cap;
    const bool has_usual_heads = !d->heads || host_shape_of((tfvk_rec *)&r->rec, d->q).dims[2] ==
                                                  d->heads * r->settings->d_head;
    d->scale = d->scale != 0 || !has_usual_heads ? d->scale : usual->scale;
    if (d->no_rope || d->rope_base != 0 || d->rope_scaling != 0 || d->rope_pairs)
        return;
    d->rope_base = usual->rope_base;
    if (d->rope_share == 0 && has_usual_heads) {
        d->no_rope = usual->no_rope;
        d->rope_share = usual->rope_share;
        d->rope_scaling = usual->rope_scaling;
        d->rope_pairs = usual->rope_pairs;
        d->rope_pair_scalings = usual->rope_pair_scalings;
    }
}
