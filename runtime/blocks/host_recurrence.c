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
    tensor *weight = op_broadcast(g, op_number(g, 1 / sqrt(width)), TFVK_SHAPE(width));
    return op_reshape(g, op_norm(g, heads, weight, NULL, false, 1e-6 / width), x->shape);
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
    call_number(&c, "scale", d.scale);
    call_number(&c, "beta", d.beta.id != 0);

    recurrence_inputs in = {.q = call_tokens(&c, d.q)};
    in.k = call_tokens(&c, d.k);
    in.v = call_tokens(&c, d.v);
    in.log_decay = d.log_decay.id
                       ? call_tokens(&c, d.log_decay)
                       : op_zeros(g, TFVK_SHAPE(r->tokens.batch, r->tokens.length, heads));
    in.beta = d.beta.id ? call_tokens(&c, d.beta) : NULL;
    const recurrence form = recurrence_of(g, in, heads, key_heads, d.scale != 0 ? d.scale : 1);
    if (graph_failed(g))
        return call_end(&c, NULL);
    if (d.unit_keys) {
        in.q = with_unit_heads(g, in.q, form.d_key);
        in.k = with_unit_heads(g, in.k, form.d_key);
    }
    tensor *kept = is_decoding(r) ? kv_cache_tensor(r->cache, g, r->cached++,
                                                    recurrence_state_shape(form, r->tokens.batch),
                                                    PRECISION_F32)
                                  : NULL;
    return call_end(&c, op_recurrence(g, in, form, kept));
}
