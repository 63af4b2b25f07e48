// The matrix product: its shapes and its backward.
#include "ops/ops.h"

// An operand, as the product reads it.
typedef struct factor {
    tensor *x;
    bool transposed, interleaved;
} factor;

static factor turned(factor f)
{
    f.transposed = !f.transposed;
    return f;
}

// The gradient of `own`, where `dy` has own's outer index first.
static tensor *gradient_of(graph *g, factor own, factor other, factor dy, uint32_t batch)
{
    const factor a = own.transposed ? turned(other) : dy, b = own.transposed ? dy : turned(other);
    const matmul_form form = {.a_transposed = a.transposed,
                              .b_transposed = b.transposed,
                              .batch = batch,
                              .a_interleaved = a.interleaved,
                              .b_interleaved = b.interleaved,
                              .result_interleaved = own.interleaved};
    return op_batched_matmul(g, a.x, b.x, form, own.x->shape);
}

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const matmul_form *f = n->attributes;
    const factor a = {n->inputs[0], f->a_transposed, f->a_interleaved};
    const factor b = {n->inputs[1], f->b_transposed, f->b_interleaved};
    const factor result = {dy[0], false, f->result_interleaved};
    // A's first: its epilogue may remake the activation that B's needs.
    dx[0] = gradient_of(g, a, b, result, f->batch);
    dx[1] = gradient_of(g, b, a, turned(result), f->batch);
}

static const operation matmul_operation = {.name = "matmul",
                                           .backward = backward,
                                           .lower = lower_matmul,
                                           .sample = &matmul_sample,
                                           .operands = 3};

tensor *op_batched_matmul(graph *g, tensor *a, tensor *b, matmul_form form, tfvk_shape shape)
{
    return GRAPH_ADD(g, .op = &matmul_operation, .inputs = {a, b},
                     .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &form, sizeof form), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_matmul(graph *g, tensor *a, bool a_transposed, tensor *b, bool b_transposed)
{
    if (graph_failed(g))
        return NULL;
    if ((a_transposed ? a->place.rows : a->place.cols) !=
        (b_transposed ? b->place.rows : b->place.cols))
        return graph_fail(g, "cannot multiply %s by a weight of %s", shape_text(a->shape).text,
                          shape_text(b->shape).text);
    const uint32_t cols = b_transposed ? b->place.cols : b->place.rows;
    const matmul_form form = {
        .a_transposed = a_transposed, .b_transposed = b_transposed, .batch = 1};
    return op_batched_matmul(g, a, b, form,
                             a_transposed ? TFVK_SHAPE(a->place.cols, cols)
                                          : shape_with_cols(a->shape, cols));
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
    if (!f || f->a_transposed || f->b_transposed || f->batch > 1)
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
    if (heads == 1)
        return op_linear(g, x, op_reshape(g, weight, TFVK_SHAPE(out, in)), NULL);
    // Each head gets a row of its own, which costs no copy if its width is whole quads.
    tensor *by_head = op_reshape(g, x, TFVK_SHAPE(1, x->place.rows, heads, in));
    const matmul_form form = {.batch = heads, .a_interleaved = true, .result_interleaved = true};
    tensor *y =
        op_batched_matmul(g, by_head, weight, form, TFVK_SHAPE(1, x->place.rows, heads, out));
    return op_reshape(g, y, shape_with_cols(x->shape, heads * out));
}
