// The same elements in another shape, layout or place.

#include "ops/ops.h"

bool can_be_placed(const tensor *t)
{
    return t->place.root == t && t->producer && !t->storage.buffer && !t->kept;
}

void reshape_place_output(const node *n)
{
    const tensor *x = n->inputs[0];
    tensor *y = n->outputs[0];
    view shared = x->place;
    if (!can_be_placed(y) || shared.format != y->place.format ||
        (y->dense && shared.offset % (GPU_ALIGNMENT / sizeof(float))))
        return;
    const bool keeps_rows =
        shared.cols == y->place.cols && !y->dense && (!x->dense || shared.cols % 4 == 0);
    if (keeps_rows)
        y->place = shared;
    else if (view_is_contiguous(shared) && y->place.stride == y->place.cols)
        y->place = (view){.root = shared.root,
                          .offset = shared.offset,
                          .rows = y->place.rows,
                          .cols = y->place.cols,
                          .stride = y->place.cols,
                          .format = shared.format};
}

// If the output has been placed, the input may as well be computed there.
static void place_input(const node *n)
{
    tensor *x = n->inputs[0];
    const tensor *y = n->outputs[0];
    if (!can_be_placed(y) && can_be_placed(x) && !x->dense && !y->dense &&
        x->place.cols == y->place.cols && x->place.format == y->place.format)
        x->place = y->place;
}

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[0] = op_reshape(g, dy[0], n->inputs[0]->shape);
}

static bool find_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    (void)n;
    *out = (input_element){.index = index};
    return term == 0;
}

static const operation reshape_operation = {.name = "reshape",
                                            .find_term = find_term,
                                            .backward = backward,
                                            .place_inputs = place_input,
                                            .place_outputs = reshape_place_output,
                                            .lower = lower_reshape,
                                            .moved_inputs = 1};

tensor *op_reshape(graph *g, tensor *x, tfvk_shape shape)
{
    if (graph_failed(g))
        return NULL;
    if (shape_equal(x->shape, shape) && !x->dense)
        return x;
    tensor *y = graph_tensor(g, shape);
    if (y && shape_elements(shape) != shape_elements(x->shape))
        return graph_fail(g, "cannot reshape %s to %s", shape_text(x->shape).text,
                          shape_text(shape).text);
    return op_copy_to(g, x, y);
}

tensor *op_copy_to(graph *g, tensor *x, tensor *y)
{
    return GRAPH_ADD(g, .op = &reshape_operation, .inputs = {x}, .outputs = {y});
}

const operation detach_operation = {.name = "reshape",
                                    .place_outputs = reshape_place_output,
                                    .lower = lower_reshape,
                                    .constant = true,
                                    .moved_inputs = 1};

tensor *op_detach(graph *g, tensor *x)
{
    return GRAPH_ADD(g, .op = &detach_operation, .inputs = {x},
                     .outputs = {graph_tensor(g, x->shape)});
}

tensor *op_make_dense(graph *g, tensor *x)
{
    return graph_failed(g) ? NULL : op_copy_to(g, x, graph_dense_tensor(g, x->shape));
}

tensor *op_store(graph *g, tensor *x, gpu_span storage)
{
    return graph_failed(g) ? NULL : op_copy_to(g, x, graph_external(g, x->shape, storage));
}

tfvk_shape with_head_rows(tfvk_shape flat, uint32_t width)
{
    return width % 4 ? TFVK_SHAPE(flat.dims[0], flat.dims[1], flat.dims[2] / width, width) : flat;
}

view by_token(const tensor *t)
{
    const uint32_t tokens = t->shape.dims[0] * t->shape.dims[1];
    const uint32_t rows_each = t->place.rows / tokens;
    if (rows_each == 1)
        return t->place;
    const uint32_t width = rows_each * t->place.stride;
    return (view){.root = t->place.root,
                  .offset = t->place.offset,
                  .rows = tokens,
                  .cols = width,
                  .stride = width,
                  .format = t->place.format};
}
