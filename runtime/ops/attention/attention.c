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
    tensor *extras[EXTRA_COUNT] = {0};
    for (attention_extra each = 0; each < EXTRA_COUNT; each++)
        extras[each] = a->has[each] ? n->inputs[extra_index(a, each, 3)] : NULL;
    tensor *y = n->outputs[0], *forward_stats = n->outputs[1], *bias = extras[DISTANCE_BIAS];
    tensor *stats =
        GRAPH_ADD(g, .op = &stats_operation, .inputs = {y, dy[0], forward_stats, extras[SINKS]},
                  .outputs = {graph_tensor(g, forward_stats->shape)}, .attributes = a);
    for (size_t i = 0; i < 3; i++)
        dx[i] = graph_tensor(g, n->inputs[i]->shape);
    node kernel = {.inputs = {n->inputs[0], n->inputs[1], n->inputs[2], dy[0], stats},
                   .attributes = a};
    memcpy(kernel.inputs + 5, n->inputs + 3, extra_index(a, SINKS, 0) * sizeof(tensor *));

    // The scores' gradients sum to 0 for each query. Taking away what they sum to when rounded
    // cancels the rounding in a bias that is a running sum.
    tensor *by_key = extras[KEY_BIAS] ? graph_tensor(g, extras[KEY_BIAS]->shape) : NULL;
    tensor *by_query = by_key && !extras[SINKS] ? graph_tensor(g, by_key->shape) : NULL;
    tensor *inner = bias ? graph_tensor(g, TFVK_SHAPE(a->heads * bias->place.cols)) : NULL;
    tensor *edges = bias ? graph_tensor(g, TFVK_SHAPE(4 * a->heads)) : NULL;
    kernel.op = &keys_operation;
    memcpy(kernel.outputs, (tensor *[]){dx[1], dx[2], by_key}, 3 * sizeof(tensor *));
    graph_add(g, &kernel);
    kernel.op = &queries_operation;
    memcpy(kernel.outputs, (tensor *[]){dx[0], inner, edges}, 3 * sizeof(tensor *));
    kernel.outputs[bias ? 3 : 1] = by_query;
    graph_add(g, &kernel);

    if (bias)
        dx[3] = join_bias_gradient(g, inner, edges, bias->shape);
    if (by_key)
        dx[extra_index(a, KEY_BIAS, 3)] =
            by_query ? op_map(g, "sub", by_key, by_query, NULL) : by_key;
    if (extras[SINKS]) {
        tensor *totals = op_sum_to(g, stats, NULL, TFVK_SHAPE(4 * a->heads));
        dx[extra_index(a, SINKS, 3)] =
            op_reshape(g, by_head(g, totals, a->heads, 3), extras[SINKS]->shape);
    }
}

static const operation attention_operation = {.name = "attention",
                                              .backward = backward,
                                              .lower = lower_attention,
                                              .sample = &attention_sample,
                                              .operands = 7,
                                              .narrow_outputs = 1};

static void check_shapes(graph *g, const tensor *q, const tensor *k, const tensor *v,
                         const attention_options *options)
{
    const uint32_t d_head = options->d_head, heads = q->place.cols / d_head;
    const tensor *bias = options->extras[DISTANCE_BIAS], *sinks = options->extras[SINKS];
    const tensor *key_bias = options->extras[KEY_BIAS], *segments = options->extras[SEGMENTS];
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
    if (key_bias && !shape_equal(key_bias->shape, shape_with_cols(k->shape, heads)))
        graph_fail(g, "key_bias has a channel for each of the %u heads, and not %s", heads,
                   shape_text(key_bias->shape).text);
    if (segments && !shape_equal(segments->shape, shape_with_cols(k->shape, 1)))
        graph_fail(g, "segments have one channel, and not %s", shape_text(segments->shape).text);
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
    attention a = {.batch = q->shape.dims[0],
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
                   .rule = options.rule};
    node n = {.op = &attention_operation, .inputs = {q, k, v}};
    for (attention_extra each = 0; each < EXTRA_COUNT; each++) {
        a.has[each] = options.extras[each] != NULL;
        n.inputs[extra_index(&a, each, 3)] = options.extras[each];
    }
    n.attributes = graph_copy(g, &a, sizeof a);
    for (size_t i = 0; i < 3; i++)
        n.inputs[i] = op_reshape(g, n.inputs[i],
                                 with_head_rows(n.inputs[i]->shape, i < 2 ? a.d_head : a.d_value));
    const tfvk_shape flat = TFVK_SHAPE(a.batch, a.length, a.heads * a.d_value);
    n.outputs[0] = graph_tensor(g, with_head_rows(flat, a.d_value));
    n.outputs[1] = graph_tensor(g, TFVK_SHAPE(a.batch, a.length, 4 * a.heads));
    graph_add(g, &n);
    return op_reshape(g, n.outputs[0], flat);
}
