// The calls that send tokens to experts, and bring them back.
#include "blocks/host.h"

enum { MAX_EXPERTS = 4096 };

static tensor *route(recorder *r, tensor *x, tensor *chosen, tensor *gates, uint32_t experts)
{
    graph *g = r->graph;
    if (r->routing.routes.experts)
        return graph_fail(g, "the rows of an earlier route have not been combined");
    if (experts == 0 || experts > MAX_EXPERTS)
        return graph_fail(g, "there may be 1 to %d experts, not %u", MAX_EXPERTS, experts);
    if (x->shape.rank < 3 ||
        !shape_equal(shape_with_cols(x->shape, chosen->place.cols), chosen->shape) ||
        !shape_equal(gates->shape, chosen->shape))
        return graph_fail(g, "routing needs x [batch, length, channels], and the chosen experts "
                             "and their gates as [batch, length, k]");
    const routes sorted = op_routes(g, chosen, experts);
    // The gates are sorted first, so that applying them fuses into the experts' last product.
    gates = op_to_experts(
        g, &sorted, op_reshape(g, gates, TFVK_SHAPE((uint32_t)shape_elements(gates->shape), 1)));
    r->routing = (routing){.routes = sorted, .gates = gates, .token_shape = x->shape};
    return op_to_experts(g, &sorted, x);
}

tfvk_tensor host_route(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor chosen, tfvk_tensor gates,
                       uint32_t experts)
{
    call c = call_start(rec, "route");
    call_number(&c, "experts", experts);
    tensor *tokens = call_tensor(&c, x);
    tensor *choices = call_tensor(&c, chosen);
    tensor *weights = call_tensor(&c, gates);
    return call_end(&c, tokens && choices && weights
                            ? route(c.recorder, tokens, choices, weights, experts)
                            : NULL);
}

tfvk_tensor host_combine(tfvk_rec *rec, tfvk_tensor rows)
{
    call c = call_start(rec, "combine");
    tensor *y = call_tensor(&c, rows);
    if (!y || !is_routed(c.recorder, y))
        return call_end(
            &c, graph_fail(c.graph, "combine needs the rows that route gave, with any channels"));
    const routing done = c.recorder->routing;
    c.recorder->routing = (routing){0};
    return call_end(&c, op_from_experts(c.graph, &done.routes, op_mul(c.graph, y, done.gates),
                                        shape_with_cols(done.token_shape, y->place.cols)));
}
