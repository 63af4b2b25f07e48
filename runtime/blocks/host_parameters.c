// The calls that declare parameters, or apply them.
#include "blocks/host.h"

#include <math.h>

// Gives a result the name that the block chose for it.
static tfvk_tensor end_named(call *c, const char *name, tensor *result)
{
    if (result) {
        call_bytes(c, c->recorder->prefix, strlen(c->recorder->prefix));
        call_bytes(c, name, strlen(name));
        call_number(c, "channels", result->place.cols);
        set_lineage(
            c->recorder, result,
            (lineage){.hash = c->hash, .name = graph_copy(c->graph, name, strlen(name) + 1)});
    }
    return call_end(c, result);
}

tfvk_tensor host_param(tfvk_rec *rec, const tfvk_param_desc *given)
{
    call c = call_start(rec, "param");
    tfvk_param_desc desc;
    tfvk_error fault;
    call_accepts(&c, READ_SIZED(tfvk_param_desc, init, &desc, given, &fault), &fault);
    call_accepts(&c,
                 check_flags("tfvk_param_desc", desc.flags,
                             TFVK_PARAM_NO_DECAY | TFVK_PARAM_DECAY | TFVK_PARAM_FROZEN, &fault),
                 &fault);
    return end_named(&c, desc.name,
                     graph_failed(c.graph) ? NULL : record_parameter(c.recorder, &desc));
}

tfvk_tensor host_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight, tfvk_tensor bias)
{
    call c = call_start(rec, "linear");
    tensor *input = call_tensor(&c, x);
    tensor *matrix = call_tensor(&c, weight);
    tensor *added = call_optional(&c, bias);
    return call_end(&c, record_linear(c.recorder, input, matrix, added));
}

tfvk_tensor host_head_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight)
{
    call c = call_start(rec, "head_linear");
    tensor *input = call_tensor(&c, x);
    return call_end(&c, op_head_linear(c.graph, input, call_tensor(&c, weight)));
}

tfvk_tensor host_dense(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels,
                       double std)
{
    call c = call_start(rec, "dense");
    if (!name)
        return call_end(&c, graph_fail(c.graph, "tfvk_dense needs a name"));
    return end_named(&c, name, record_dense(c.recorder, name, call_tensor(&c, x), channels, std));
}

tfvk_tensor host_norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    call c = call_start(rec, "norm");
    if (!name)
        return call_end(&c, graph_fail(c.graph, "tfvk_norm needs a name"));
    return end_named(&c, name, record_norm(c.recorder, name, call_tensor(&c, x)));
}

static tensor *normalize(const call *c, tensor *x, tfvk_norm_desc desc)
{
    graph *g = c->graph;
    const uint32_t heads = desc.heads ? desc.heads : 1, width = x->place.cols / heads;
    if (desc.kind > TFVK_NORM_RMS || desc.eps < 0 || isinf(desc.eps))
        return graph_fail(g, "there is no norm of kind %u with an eps of %g", desc.kind, desc.eps);
    if (x->place.cols % heads || (uint64_t)x->place.rows * heads > UINT32_MAX)
        return graph_fail(g, "%u channels do not make %u heads", x->place.cols, heads);
    desc.eps = desc.eps > 0 ? desc.eps : c->recorder->settings->norm_eps;
    tensor *rows = heads > 1 ? op_reshape(g, x, TFVK_SHAPE(x->place.rows * heads, width)) : x;
    return op_reshape(g, record_norm_like(c->recorder, &desc, rows), x->shape);
}

tfvk_tensor host_normalize(tfvk_rec *rec, tfvk_tensor x, const tfvk_norm_desc *given)
{
    call c = call_start(rec, "normalize");
    tfvk_norm_desc desc;
    tfvk_error fault;
    call_accepts(&c, READ_SIZED(tfvk_norm_desc, eps, &desc, given, &fault), &fault);
    call_number(&c, "kind", desc.kind);
    call_number(&c, "heads", desc.heads > 1 ? desc.heads : 0);
    call_number(&c, "eps", desc.eps);
    tensor *input = call_tensor(&c, x);
    tensor *y = input ? normalize(&c, input, desc) : NULL;
    return desc.name ? end_named(&c, desc.name, y) : call_end(&c, y);
}
