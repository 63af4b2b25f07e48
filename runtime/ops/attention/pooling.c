// Keys and values that stand for blocks of tokens.
#include "ops/ops.h"

typedef struct pooling {
    uint32_t block, tokens;
    bool adjoint;
} pooling;

static void lower_pool(lowering *l, const node *n)
{
    const pooling *how = n->attributes;
    const tfvk_shape result = node_result(n)->shape;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {.shader.name = "pool",
                   .constants = {FLAG(ADJOINT, how->adjoint)},
                   .arguments = {PUSH(tokens, how->tokens), PUSH(block, how->block)},
                   .operands = {READ_ROWS("x", n->inputs[0]->place)}};
    require_short_loop(l, MIN(how->block, how->tokens), "pool so many tokens");
    launch_add_epilogue(l, &what, &fused);
    emit_by_sequences(l, &what, result.dims[0], result.dims[1], result.dims[1]);
}

static tensor *pool(graph *g, tensor *x, pooling how);

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    pooling how = *(const pooling *)n->attributes;
    how.adjoint = true;
    dx[0] = pool(g, dy[0], how);
}

static tensor *pool(graph *g, tensor *x, pooling how)
{
    static const operation pool_operation = {
        .name = "pool", .backward = backward, .lower = lower_pool, .either_inputs = 1};
    tfvk_shape shape = x->shape;
    shape.dims[1] = how.adjoint ? how.tokens : DIV_UP(how.tokens, how.block);
    return GRAPH_ADD(g, .op = &pool_operation, .inputs = {x}, .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &how, sizeof how), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_pool(graph *g, tensor *x, uint32_t block)
{
    return graph_failed(g) ? NULL
                           : pool(g, x, (pooling){.block = block, .tokens = x->shape.dims[1]});
}

static void lower_scores(lowering *l, const node *n)
{
    const attention *a = n->attributes;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {
        .shader.name = "block_scores",
        .arguments = {PUSH(tokens, a->length), PUSH(heads, a->heads),
                      PUSH(group, a->heads / a->kv_heads), PUSH(head_quads, quads_of(a->d_head)),
                      PUSH(block, a->rule.pool), PUSH_FLOAT(scale, a->scale)},
        .operands = {READ_ROWS("q", by_token(n->inputs[0])),
                     READ_ROWS("keys", by_token(n->inputs[1])), step_operand(l)},
    };
    launch_add_epilogue(l, &what, &fused);
    emit_by_sequences(l, &what, a->batch, a->length * a->heads, a->length * a->heads);
}

tensor *op_block_weights(graph *g, tensor *q, tensor *pooled, attention_options options)
{
    static const operation scores = {
        .name = "block-scores", .lower = lower_scores, .constant = true, .either_inputs = 3};
    if (graph_failed(g))
        return NULL;
    const uint32_t width = options.d_head;
    if (pooled->place.cols % width || q->place.cols % pooled->place.cols)
        return graph_fail(
            g, "block_weights needs q and k in heads of %u channels, where k's divide q's", width);
    const attention a = {.batch = q->shape.dims[0],
                         .length = q->shape.dims[1],
                         .heads = q->place.cols / width,
                         .kv_heads = pooled->place.cols / width,
                         .d_head = width,
                         .scale = (float)options.scale,
                         .rule = options.rule};
    const tfvk_shape shape = TFVK_SHAPE(a.batch, a.length, a.heads, pooled->shape.dims[1]);
    q = op_reshape(g, q, with_head_rows(q->shape, width));
    pooled = op_reshape(g, pooled, with_head_rows(pooled->shape, width));
    return op_softmax(
        g, GRAPH_ADD(g, .op = &scores, .inputs = {q, pooled}, .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &a, sizeof a), .epilogue = PLAIN_EPILOGUE));
}
