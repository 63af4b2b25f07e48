// A block's call of the recurrence with a matrix state.
#include "base/sized.h"
#include "blocks/host.h"

#include <math.h>

// An RMS norm, times 1 / sqrt(width), divides by sqrt(the sum of squares + 1e-6).
static tensor *with_unit_heads(graph *g, tensor *x, uint32_t width)
{
    if (graph_failed(g))
        return NULL;
    tensor *heads = op_reshape(
        g, x, TFVK_SHAPE(x->shape.dims[0], x->shape.dims[1], x->place.cols / width, width));
    tensor *weight = op_filled_row(g, width, 1 / sqrt(width));
    return op_reshape(g, op_norm(g, heads, weight, NULL, false, 1e-6 / width), x->shape);
}

static void scale_to_unit_length(graph *g, recurrence_inputs *in, uint32_t width)
{
    const uint32_t cols = in->q->place.cols;
    tensor *both = op_join_slices(g, in->q, in->k);
    both = both ? with_unit_heads(g, both, width) : NULL;
    in->q = both ? op_slice(g, both, ALONG_COLS, 0, cols) : with_unit_heads(g, in->q, width);
    in->k = both ? op_slice(g, both, ALONG_COLS, cols, cols) : with_unit_heads(g, in->k, width);
}

tfvk_tensor host_recurrence(tfvk_rec *rec, const tfvk_recurrence_desc *given)
{
    call c = call_start(rec, "recurrence");
    recorder *r = c.recorder;
    graph *g = c.graph;
    tfvk_recurrence_desc d;
    tfvk_error fault;
    call_accepts(&c, READ_SIZED(tfvk_recurrence_desc, scale, &d, given, &fault), &fault);
    const uint32_t heads = d.heads ? d.heads : r->settings->heads,
                   key_heads = d.key_heads ? d.key_heads : heads;
    call_number(&c, "heads", heads);
    call_number(&c, "key_heads", key_heads);
    call_number(&c, "unit_keys", d.unit_keys != 0);
    d.scale = d.scale != 0 ? d.scale : 1;
    call_number(&c, "scale", d.scale);
    call_number(&c, "beta", d.beta.id != 0);

    recurrence_inputs in = {.q = call_tokens(&c, d.q)};
    in.k = call_tokens(&c, d.k);
    in.v = call_tokens(&c, d.v);
    in.log_decay = d.log_decay.id
                       ? call_tokens(&c, d.log_decay)
                       : op_zeros(g, TFVK_SHAPE(r->tokens.batch, r->tokens.length, heads));
    in.beta =
        d.beta.id || d.time_step.id ? call_tokens(&c, d.beta.id ? d.beta : d.time_step) : NULL;
    in.delta = d.beta.id != 0;
    if (d.beta.id && d.time_step.id)
        graph_fail(g, "a recurrence takes beta or time_step, and not both");
    if (d.reserved)
        graph_fail(
            g, "its tfvk_recurrence_desc sets a field that this tfvk does not have; update tfvk");
    const recurrence form = recurrence_of(g, in, heads, key_heads, d.scale);
    if (graph_failed(g))
        return call_end(&c, NULL);
    if (d.unit_keys)
        scale_to_unit_length(g, &in, form.d_key);
    tensor *kept = is_decoding(r) ? kv_cache_tensor(r->cache, g, r->cached++,
                                                    recurrence_state_shape(form, r->tokens.batch),
                                                    PRECISION_F32)
                                  : NULL;
    return call_end(&c, op_recurrence(g, in, form, kept));
}
