// Fused attention, forward and backward.
#include "ops/ops.h"

static const operation stats_operation = {.name = "attention",
                                          .lower = lower_attention_stats,
                                          .operands = 1 << 1,
                                          .either_inputs = 1 << 0};
static const operation queries_operation = {.name = "attention",
                                            .lower = lower_attention_queries,
                                            .sample = &attention_backward_sample,
                                            .operands = 0xf,
                                            .narrow_outputs = 1};
static const operation keys_operation = {.name = "attention",
                                         .lower = lower_attention_keys,
                                         .sample = &attention_backward_sample,
                                         .operands = 0xf,
                                         .narrow_outputs = 3};

enum { LEAST_DISTANCES = 3 };

// Column `col` of each head's quad, as [heads, 1].
static tensor *by_head(graph *g, tensor *quads, uint32_t heads, uint32_t col)
{
    return op_slice(g, op_reshape(g, quads, TFVK_SHAPE(heads, 4)), ALONG_COLS, col, 1);
}

// A bias's first and last entries serve many distances, so the kernel sums those apart.
static tensor *join_bias_gradient(graph *g, tensor *inner, tensor *edges, tfvk_shape shape)
{
    const uint32_t heads = shape.dims[0];
    tensor *parts[3] = {by_head(g, edges, heads, 0)};
    parts[1] = op_slice(g, op_reshape(g, inner, shape), ALONG_COLS, 1, shape.dims[1] - 2);
    parts[2] = by_head(g, edges, heads, 1);
    return op_concat(g, parts, 3, ALONG_COLS);
}

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const attention *a = n->attributes;
    tensor *q = n->inputs[0], *k = n->inputs[1], *v = n->inputs[2];
    tensor *bias = a->has_bias ? n->inputs[3] : NULL, *sinks = n->inputs[3 + a->has_bias];
    tensor *y = n->outputs[0], *forward_stats = n->outputs[1];
    tensor *stats = GRAPH_ADD(g, .op = &stats_operation, .inputs = {y, dy[0], forward_stats, sinks},
                              .outputs = {graph_tensor(g, forward_stats->shape)}, .attributes = a);
    for (size_t i = 0; i < 3; i++)
        dx[i] = graph_tensor(g, n->inputs[i]->shape);
    tensor *inner = bias ? graph_tensor(g, TFVK_SHAPE(a->heads * bias->place.cols)) : NULL;
    tensor *edges = bias ? graph_tensor(g, TFVK_SHAPE(4 * a->heads)) : NULL;
    GRAPH_ADD(g, .op = &keys_operation, .inputs = {q, k, v, dy[0], stats, bias},
              .outputs = {dx[1], dx[2]}, .attributes = a);
    GRAPH_ADD(g, .op = &queries_operation, .inputs = {q, k, v, dy[0], stats, bias},
              .outputs = {dx[0], inner, edges}, .attributes = a);
    if (bias)
        dx[3] = join_bias_gradient(g, inner, edges, bias->shape);
    if (sinks) {
        tensor *totals = op_sum_to(g, stats, NULL, TFVK_SHAPE(4 * a->heads));
        dx[3 + a->has_bias] = op_reshape(g, by_head(g, totals, a->heads, 3), sinks->shape);
    }
}

static const operation attention_operation = {.name = "attention",
                                              .backward = backward,
                                              .lower = lower_attention,
                                              .sample = &attention_sample,
                                              .operands = 7,
                                              .narrow_outputs = 1};

// Kernels want every head to start on a quad, which a row of its own gives it.
static tfvk_shape with_head_rows(tfvk_shape flat, uint32_t width)
{
    return width % 4 ? TFVK_SHAPE(flat.dims[0], flat.dims[1], flat.dims[2] / width, width) : flat;
}

static void check_shapes(graph *g, const tensor *q, const tensor *k, const tensor *v,
                         const attention_options *options)
{
    const uint32_t d_head = options->d_head, heads = q->place.cols / d_head;
    const tensor *bias = options->bias, *sinks = options->sinks;
    if (q->shape.rank != 3 || k->shape.rank != 3 ||
        !shape_equal(shape_with_cols(k->shape, v->place.cols), v->shape) ||
        k->shape.dims[0] != q->shape.dims[0] ||
        (k->shape.dims[1] != q->shape.dims[1] && !options->other_length) ||
        k->place.cols % d_head || q->place.cols % k->place.cols ||
        v->place.cols % (k->place.cols / d_head))
        graph_fail(g,
                   "attention needs [batch, length, heads * %u], where k and v have as many "
                   "heads, which divide q's, not q %s, k %s and v %s",
                   d_head, shape_text(q->shape).text, shape_text(k->shape).text,
                   shape_text(v->shape).text);
    if (sinks && !shape_equal(sinks->shape, TFVK_SHAPE(heads)))
        graph_fail(g, "the sinks of %u heads are [%u], not %s", heads, heads,
                   shape_text(sinks->shape).text);
    if (bias &&
        (!shape_equal(bias->shape, TFVK_SHAPE(heads, bias->place.cols)) ||
         bias->place.cols < LEAST_DISTANCES || bias->place.cols <= options->rule.bias_ahead))
        graph_fail(g,
                   "the bias of %u heads is [%u, distances], with at least %d distances and more "
                   "than bias_ahead, not %s",
                   heads, heads, LEAST_DISTANCES, shape_text(bias->shape).text);
}

tensor *op_attention(graph *g, tensor *q, tensor *k, tensor *v, attention_options options)
{
    if (!graph_failed(g))
        check_shapes(g, q, k, v, &options);
    if (graph_failed(g))
        return NULL;
    const uint32_t kv_heads = k->place.cols / options.d_head;
    const attention a = {.batch = q->shape.dims[0],
                         .length = q->shape.dims[1],
                         .heads = q->place.cols / options.d_head,
                         .kv_heads = kv_heads,
                         .d_head = options.d_head,
                         .d_value = v->place.cols / kv_heads,
                         .keys = k->shape.dims[1],
                         .scale = (float)options.scale,
                         .salt = options.dropout ? ++g->dropouts : 0,
                         .unmasked = options.unmasked,
                         .keys_wrap = options.keys_wrap,
                         .rule = options.rule,
                         .has_bias = options.bias != NULL,
                         .has_sinks = options.sinks != NULL};

    node n = {.op = &attention_operation,
              .inputs = {q, k, v, options.bias},
              .attributes = graph_copy(g, &a, sizeof a)};
    n.inputs[3 + a.has_bias] = options.sinks;
    for (size_t i = 0; i < 3; i++)
        n.inputs[i] = op_reshape(g, n.inputs[i],
                                 with_head_rows(n.inputs[i]->shape, i < 2 ? a.d_head : a.d_value));
    const tfvk_shape flat = TFVK_SHAPE(a.batch, a.length, a.heads * a.d_value);
    n.outputs[0] = graph_tensor(g, with_head_rows(flat, a.d_value));
    n.outputs[1] = graph_tensor(g, TFVK_SHAPE(a.batch, a.length, 4 * a.heads));
    graph_add(g, &n);
    return op_reshape(g, n.outputs[0], flat);
}
