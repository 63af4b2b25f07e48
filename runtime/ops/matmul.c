// The matrix product: its shapes and its backward.
#include "lower/nodes.h"
#include "ops/ops.h"

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    const matmul_form *f = n->attributes;
    tensor *a = n->inputs[0];
    tensor *b = n->inputs[1];
    // A's first: its epilogue may remake the activation that B's needs.
    tensor *da = f->a_transposed ? op_matmul(g, b, !f->b_transposed, dy, false)
                                 : op_matmul(g, dy, false, b, !f->b_transposed);
    tensor *db = f->b_transposed ? op_matmul(g, a, !f->a_transposed, dy, true)
                                 : op_matmul(g, dy, true, a, !f->a_transposed);
    dx[0] = op_reshape(g, da, a->shape);
    dx[1] = op_reshape(g, db, b->shape);
}

static const operation matmul_operation = {
    .name = "matmul", .backward = backward, .lower = lower_matmul, .operands = 3};

tensor *op_matmul(graph *g, tensor *a, bool a_transposed, tensor *b, bool b_transposed)
{
    if (graph_failed(g))
        return NULL;
    if ((a_transposed ? a->place.rows : a->place.cols) !=
        (b_transposed ? b->place.rows : b->place.cols))
        return graph_fail(g, "cannot multiply %s by a weight of %s", shape_text(a->shape).text,
                          shape_text(b->shape).text);
    const uint32_t cols = b_transposed ? b->place.cols : b->place.rows;
    const tfvk_shape shape =
        a_transposed ? TFVK_SHAPE(a->place.cols, cols) : shape_with_cols(a->shape, cols);
    return GRAPH_ADD(g, .op = &matmul_operation, .inputs = {a, b},
                     .outputs = {graph_tensor(g, shape)},
                     .attributes = ATTRIBUTES(g, matmul_form, .a_transposed = a_transposed,
                                              .b_transposed = b_transposed),
                     .epilogue = PLAIN_EPILOGUE);
}

tensor *op_linear(graph *g, tensor *x, tensor *weight, tensor *bias)
{
    if (graph_failed(g))
        return NULL;
    if (weight->shape.rank != 2)
        return graph_fail(g, "a linear weight is [out, in], not %s",
                          shape_text(weight->shape).text);
    if (bias && !shape_equal(bias->shape, TFVK_SHAPE(weight->place.rows)))
        return graph_fail(g, "a bias of %s does not fit a weight of %s",
                          shape_text(bias->shape).text, shape_text(weight->shape).text);
    tensor *y = op_matmul(g, x, false, weight, false);
    return bias ? op_add(g, y, bias) : y;
}

linear_layer as_linear_layer(const tensor *y)
{
    const node *last = y->producer;
    const bool biased = last && last->op == &map_operation &&
                        last->epilogue.steps[0].op == ELEMENTWISE_ADD && last->input_count == 2 &&
                        shape_equal(last->inputs[1]->shape, TFVK_SHAPE(y->place.cols)) &&
                        shape_equal(last->inputs[0]->shape, y->shape);
    const node *n = biased ? last->inputs[0]->producer : last;
    const matmul_form *f = n && n->op == &matmul_operation ? n->attributes : NULL;
    if (!f || f->a_transposed || f->b_transposed)
        return (linear_layer){0};
    return (linear_layer){
        .x = n->inputs[0], .weight = n->inputs[1], .bias = biased ? last->inputs[1] : NULL};
}

tensor *op_slice_linear(graph *g, tensor *x, uint32_t first, uint32_t count)
{
    if (graph_failed(g))
        return NULL;
    const linear_layer layer = as_linear_layer(x);
    if (!layer.x)
        return op_slice(g, x, ALONG_COLS, first, count);
    tensor *bias = layer.bias ? op_slice(g, layer.bias, ALONG_COLS, first, count) : NULL;
    return op_linear(g, layer.x, op_slice(g, layer.weight, ALONG_ROWS, first, count), bias);
}

tensor *op_head_linear(graph *g, tensor *x, tensor *weight)
{
    if (graph_failed(g))
        return NULL;
    const uint32_t *dims = weight->shape.dims, heads = dims[0], out = dims[1], in = dims[2];
    if (weight->shape.rank != 3 || (uint64_t)heads * in != x->place.cols)
        return graph_fail(g, "a weight for each head of %s is [heads, out, %u / heads], not %s",
                          shape_text(x->shape).text, x->place.cols, shape_text(weight->shape).text);
    tensor_list parts = {0};
    for (uint32_t head = 0; head < heads; head++) {
        tensor *own = op_slice(g, x, ALONG_COLS, head * in, in);
        tensor *part = op_linear(g, own, op_slice(g, weight, ALONG_ROWS, head * out, out), NULL);
        GRAPH_PUSH(g, parts, part);
    }
    return op_concat(g, parts.items, parts.count, ALONG_COLS);
}
