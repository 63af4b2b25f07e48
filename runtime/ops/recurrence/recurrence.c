// The recurrence's shapes and its backward, which finds the chunks' states again and keeps none.
#include "ops/ops.h"

enum { Q, K, V, PAIRS, LOG_DECAY, BETA };

static uint32_t tiles_of(uint32_t channels)
{
    return DIV_UP(channels, CHUNK_TOKENS);
}

static const void *named(graph *g, recurrence_node attributes)
{
    return graph_copy(g, &attributes, sizeof attributes);
}

// Gives the gradient of keys that a group of heads shares, from that of each head's.
static tensor *sum_over_groups(graph *g, recurrence f, tensor *by_head, tfvk_shape shape)
{
    if (!by_head || f.heads == f.key_heads)
        return by_head;
    const uint32_t rows = shape.dims[0] * shape.dims[1] * f.key_heads;
    tensor *grouped = op_reshape(g, by_head, TFVK_SHAPE(1, rows, f.heads / f.key_heads, f.d_key));
    return op_reshape(g, op_sum_to(g, grouped, NULL, TFVK_SHAPE(1, rows, 1, f.d_key)), shape);
}

#define KERNEL(...)                                                                                \
    {                                                                                              \
        .name = "recurrence", .lower = lower_recurrence, .sample = &recurrence_sample, __VA_ARGS__ \
    }

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    static const operation replay = KERNEL(.operands = 3),
                           reverse = KERNEL(.operands = 7, .narrow_outputs = 2),
                           gradients = KERNEL(.operands = 7);
    const recurrence f = ((const recurrence_node *)n->attributes)->form;
    tensor *const *in = n->inputs;
    const uint32_t batch = in[V]->shape.dims[0], length = in[V]->shape.dims[1];
    const tfvk_shape by_chunk =
        TFVK_SHAPE(batch, tiles_of(length), f.heads * tiles_of(f.d_value) * (tiles_of(f.d_key) + 1),
                   STATE_TILE);
    const tfvk_shape by_head =
        with_head_rows(TFVK_SHAPE(batch, length, f.heads * f.d_key), f.d_key);
    tensor *states = graph_tensor(g, by_chunk), *dstates = graph_tensor(g, by_chunk);
    tensor *dq = graph_tensor(g, by_head), *dk = graph_tensor(g, by_head);
    for (uint32_t i = V; i < n->input_count; i++)
        dx[i] = i == PAIRS ? NULL : graph_tensor(g, in[i]->shape);

    GRAPH_ADD(g, .op = &replay, .inputs = {in[K], in[V], in[PAIRS]}, .outputs = {states},
              .attributes =
                  named(g, (recurrence_node){f, REPLAY_STATE, {"k", "v", "pairs", "states"}}));
    GRAPH_ADD(
        g, .op = &reverse, .inputs = {in[Q], in[K], dy[0], in[PAIRS]}, .outputs = {dstates, dx[V]},
        .attributes = named(
            g, (recurrence_node){f, CARRY_GRADIENT, {"q", "k", "dy", "pairs", "dstates", "dv"}}));
    GRAPH_ADD(g, .op = &gradients, .inputs = {in[Q], in[K], dy[0], in[PAIRS], states, dstates},
              .outputs = {dq, dk, dx[LOG_DECAY], dx[BETA]},
              .attributes =
                  named(g, (recurrence_node){f,
                                             FIND_GRADIENTS,
                                             {"q", "k", "dy", "pairs", "states", "dstates", "dq",
                                              "dk", "dlog_decay", "dbeta"}}));
    dx[Q] = sum_over_groups(g, f, dq, in[Q]->shape);
    dx[K] = sum_over_groups(g, f, dk, in[K]->shape);
}

recurrence recurrence_of(graph *g, recurrence_inputs in, uint32_t heads, uint32_t key_heads,
                         double scale)
{
    if (graph_failed(g))
        return (recurrence){0};
    const recurrence f = {.heads = heads,
                          .key_heads = key_heads,
                          .d_key = in.k->place.cols / key_heads,
                          .d_value = in.v->place.cols / heads,
                          .scale = (float)scale,
                          .by_channel = in.log_decay->place.cols != heads,
                          .has_beta = in.beta != NULL,
                          .delta = in.delta};
    if (heads % key_heads || in.v->place.cols % heads || in.k->place.cols % key_heads ||
        in.q->place.cols != in.k->place.cols)
        graph_fail(
            g,
            "a recurrence needs v in %u heads, and q and k alike in %u heads, which divide those",
            heads, key_heads);
    if (f.d_key > MAX_RECURRENT_KEY)
        graph_fail(g, "a recurrence takes keys of up to %d channels, not %u", MAX_RECURRENT_KEY,
                   f.d_key);
    if (f.by_channel && in.log_decay->place.cols != (uint64_t)heads * f.d_key)
        graph_fail(
            g,
            "log_decay has one channel for each of the %u heads, or %u for each, and not %u in all",
            heads, f.d_key, in.log_decay->place.cols);
    if (in.beta && in.beta->place.cols != heads)
        graph_fail(g, "beta or time_step has one channel for each of the %u heads, not %u", heads,
                   in.beta->place.cols);
    return f;
}

tfvk_shape recurrence_state_shape(recurrence f, uint32_t batch)
{
    return TFVK_SHAPE(batch, 1, f.heads * tiles_of(f.d_value) * tiles_of(f.d_key), STATE_TILE);
}

static tensor *as_heads(graph *g, tensor *x, uint32_t width)
{
    return graph_failed(g) ? NULL : op_reshape(g, x, with_head_rows(x->shape, width));
}

tensor *op_recurrence(graph *g, recurrence_inputs in, recurrence f, tensor *kept)
{
    static const operation find_pairs = KERNEL(.constant = true, .operands = 3);
    static const operation carry = KERNEL(.backward = backward, .operands = 7, .narrow_outputs = 1,
                                          .unread_inputs = 1 << LOG_DECAY | 1 << BETA);
    static const operation decode = KERNEL(.operands = 7, .narrow_outputs = 1);
    tensor *q = as_heads(g, in.q, f.d_key), *k = as_heads(g, in.k, f.d_key),
           *v = as_heads(g, in.v, f.d_value);
    tensor *log_decay = f.by_channel ? as_heads(g, in.log_decay, f.d_key) : in.log_decay;
    if (graph_failed(g))
        return NULL;

    const uint32_t pair_cols =
        (1U + f.delta) * CHUNK_TOKENS + 4 + (f.by_channel ? CHUNK_TOKENS * tiles_of(f.d_key) : 0);
    tensor *pairs = GRAPH_ADD(
        g, .op = &find_pairs, .inputs = {q, k, log_decay, in.beta},
        .outputs = {graph_tensor(g, shape_with_cols(in.v->shape, f.heads * pair_cols))},
        .attributes = named(
            g, (recurrence_node){f,
                                 FIND_PAIRS,
                                 {"q", "k", "log_decay", f.has_beta ? "beta" : "pairs", "pairs"}}));
    tensor *y = graph_tensor(g, v->shape);
    if (kept)
        GRAPH_ADD(g, .op = &decode, .inputs = {q, k, v, pairs, kept},
                  .outputs = {y, graph_external(g, kept->shape, kept->storage)},
                  .attributes = named(
                      g, (recurrence_node){
                             f, CARRY_STATE, {"q", "k", "v", "pairs", "kept", "y", "next_kept"}}));
    else
        GRAPH_ADD(
            g, .op = &carry, .inputs = {q, k, v, pairs, log_decay, in.beta}, .outputs = {y},
            .attributes = named(
                g, (recurrence_node){
                       f, CARRY_STATE, {"q", "k", "v", "pairs", "", f.has_beta ? "" : "y", "y"}}));
    return op_reshape(g, y, in.v->shape);
}
