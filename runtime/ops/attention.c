// Fused attention, forward and backward.
#include "lower/nodes.h"
#include "ops/ops.h"

static const operation stats_operation = {.name = "attention",
                                          .lower = lower_attention_stats,
                                          .operands = 1 << 1,
                                          .either_inputs = 1 << 0};
static const operation queries_operation = {
    .name = "attention", .lower = lower_attention_queries, .operands = 0xf, .narrow_outputs = 1};
static const operation keys_operation = {
    .name = "attention", .lower = lower_attention_keys, .operands = 0xf, .narrow_outputs = 3};

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    tensor *q = n->inputs[0], *k = n->inputs[1], *v = n->inputs[2];
    tensor *y = n->outputs[0], *forward_stats = n->outputs[1];
    tensor *stats =
        GRAPH_ADD(g, .op = &stats_operation, .inputs = {y, dy, forward_stats},
                  .outputs = {graph_tensor(g, forward_stats->shape)}, .attributes = n->attributes);
    for (size_t i = 0; i < 3; i++)
        dx[i] = graph_tensor(g, n->inputs[i]->shape);
    GRAPH_ADD(g, .op = &keys_operation, .inputs = {q, k, v, dy, stats}, .outputs = {dx[1], dx[2]},
              .attributes = n->attributes);
    GRAPH_ADD(g, .op = &queries_operation, .inputs = {q, k, v, dy, stats}, .outputs = {dx[0]},
              .attributes = n->attributes);
}

static const operation attention_operation = {.name = "attention",
                                              .backward = backward,
                                              .lower = lower_attention,
                                              .operands = 7,
                                              .narrow_outputs = 1};

// Kernels want every head to start on a quad, which a row of its own gives it.
static tensor *with_aligned_heads(graph *g, tensor *x, uint32_t d_head)
{
    if (d_head % 4 == 0)
        return x;
    return op_reshape(
        g, x, TFVK_SHAPE(x->shape.dims[0], x->shape.dims[1], x->place.cols / d_head, d_head));
}

tensor *op_attention(graph *g, tensor *q, tensor *k, tensor *v, attention_options options)
{
    if (graph_failed(g))
        return NULL;
    const uint32_t d_head = options.d_head;
    if (q->shape.rank != 3 || !shape_equal(k->shape, v->shape) || k->shape.rank != 3 ||
        k->shape.dims[0] != q->shape.dims[0] ||
        (k->shape.dims[1] != q->shape.dims[1] && !options.other_length) || k->place.cols % d_head ||
        q->place.cols % k->place.cols)
        return graph_fail(g,
                          "attention needs [batch, length, heads * %u], where k and v are alike "
                          "and their heads divide q's, not q %s, k %s and v %s",
                          d_head, shape_text(q->shape).text, shape_text(k->shape).text,
                          shape_text(v->shape).text);
    const attention a = {.batch = q->shape.dims[0],
                         .length = q->shape.dims[1],
                         .heads = q->place.cols / d_head,
                         .kv_heads = k->place.cols / d_head,
                         .d_head = d_head,
                         .keys = k->shape.dims[1],
                         .scale = (float)options.scale,
                         .salt = options.dropout ? ++g->dropouts : 0,
                         .unmasked = options.unmasked};

    node n = {
        .op = &attention_operation, .inputs = {q, k, v}, .attributes = graph_copy(g, &a, sizeof a)};
    for (size_t i = 0; i < 3; i++)
        n.inputs[i] = with_aligned_heads(g, n.inputs[i], d_head);
    if (graph_failed(g))
        return NULL;
    n.outputs[0] = graph_tensor(g, n.inputs[0]->shape);
    n.outputs[1] = graph_tensor(g, TFVK_SHAPE(a.batch, a.length, 4 * a.heads));
    graph_add(g, &n);
    return op_reshape(g, n.outputs[0], q->shape);
}
