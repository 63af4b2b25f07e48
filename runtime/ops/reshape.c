// The same elements in another shape, layout or place.
#include "ops/reshape.h"
#include "base/numbers.h"

#include "ops/ops.h"

void emit_copy(lowering *l, view from, view to, bool pad)
{
    const bool same_layout = from.cols == to.cols
                                 ? from.rows == 1 || from.stride == to.stride
                                 : view_is_contiguous(from) && view_is_contiguous(to);
    if (from.root == to.root && from.offset == to.offset && same_layout)
        return;

    const bool whole_quads = view_is_aligned(to) && (pad || to.cols % 4 == 0);
    if (from.cols == to.cols && view_is_aligned(from) && whole_quads) {
        static const epilogue as_it_is = {
            .input_count = 1, .output_count = 1, .outputs = {VALUE_INPUT}};
        emit_with_epilogue(
            l, &(launch){.shader.name = "map"},
            &(bound_epilogue){.steps = &as_it_is, .inputs = {from}, .outputs = {to}});
        return;
    }

    const uint32_t padded_cols = to.cols + (pad ? (uint32_t)(-(to.offset + to.cols) % 4) : 0);
    const uint64_t fitting = (uint64_t)(rows_that_fit(l, from) - 1) * from.cols / to.cols;
    const uint32_t most = (uint32_t)MIN(MAX(fitting, 1), rows_that_fit(l, to));
    for (uint32_t row = 0; row < to.rows; row += most) {
        const view part = view_rows(to, row, MIN(most, to.rows - row));
        const uint64_t first = (uint64_t)row * to.cols;
        const uint64_t end = first + (uint64_t)part.rows * to.cols;
        const view source = view_rows(from, (uint32_t)(first / from.cols),
                                      (uint32_t)(DIV_UP(end, from.cols) - first / from.cols));
        launch what = {
            .shader.name = "copy",
            .constants = {MACRO(WHOLE_QUADS, whole_quads)},
            .operands = {{"source", READ_ELEMENTS, source},
                         {"target", whole_quads ? WRITE_QUADS : WRITE_ELEMENTS, part,
                          .by_rows = true}},
            .push.arguments = {from.cols, (uint32_t)(first % from.cols), padded_cols},
        };
        emit_per_quad(l, &what, part);
    }
}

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
        y->place = (view){shared.root,   shared.offset, y->place.rows,
                          y->place.cols, y->place.cols, shared.format};
}

void reshape_lower(lowering *l, const node *n)
{
    emit_copy(l, n->inputs[0]->place, n->outputs[0]->place, !n->outputs[0]->dense);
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

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    dx[0] = op_reshape(g, dy, n->inputs[0]->shape);
}

static const operation reshape_operation = {
    "reshape", backward, place_input, reshape_place_output, reshape_lower, .moved_inputs = 1};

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
    return GRAPH_ADD(g, &reshape_operation, {x}, {y});
}

tensor *op_make_dense(graph *g, tensor *x)
{
    return graph_failed(g) ? NULL : op_copy_to(g, x, graph_dense_tensor(g, x->shape));
}

tensor *op_store(graph *g, tensor *x, gpu_span storage)
{
    return graph_failed(g) ? NULL : op_copy_to(g, x, graph_external(g, x->shape, storage));
}
