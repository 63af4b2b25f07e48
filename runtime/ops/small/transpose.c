#include "ops/ops.h"

typedef struct swap {
    uint32_t first, second; // Of the widened shape.
} swap;

// The rows and the columns that the source moves by, along each of the result's dimensions.
typedef struct source_steps {
    uint32_t rows[TFVK_MAX_RANK], cols[TFVK_MAX_RANK];
} source_steps;

static source_steps steps_of(const node *n)
{
    const swap *s = n->attributes;
    const tfvk_shape from = shape_widened(n->inputs[0]->shape);
    const uint32_t rows[] = {from.dims[1] * from.dims[2], from.dims[2], 1, 0};
    source_steps steps;
    for (uint32_t dim = 0; dim < TFVK_MAX_RANK; dim++) {
        const uint32_t source = dim == s->first ? s->second : dim == s->second ? s->first : dim;
        steps.rows[dim] = rows[source];
        steps.cols[dim] = source + 1 == TFVK_MAX_RANK;
    }
    return steps;
}

static void lower(lowering *l, const node *n)
{
    const source_steps steps = steps_of(n);
    const tfvk_shape to = shape_widened(node_result(n)->shape);
    const uint32_t *cols = steps.cols;
    launch what = {
        .shader.name = "transpose",
        .constants = {NUMBER(SOURCE_COLUMN, cols[1] + 2 * cols[2] + 3 * cols[3])},
        .arguments = {PUSH(middle, to.dims[1]), PUSH(inner, to.dims[2]),
                      PUSH(outer_stride, steps.rows[0]), PUSH(middle_stride, steps.rows[1]),
                      PUSH(inner_stride, steps.rows[2]), PUSH(col_stride, steps.rows[3])},
        .operands = {{.name = "source", .access = READ_ELEMENTS, .window = n->inputs[0]->place}},
    };
    const bound_epilogue fused = epilogue_of(n);
    emit_with_epilogue(l, &what, &fused);
}

static bool find_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    const source_steps steps = steps_of(n);
    const tfvk_shape to = shape_widened(node_result(n)->shape);
    *out = (input_element){0};
    for (uint32_t dim = TFVK_MAX_RANK; dim-- > 0; index /= to.dims[dim])
        out->index +=
            index % to.dims[dim] * (steps.rows[dim] * n->inputs[0]->place.cols + steps.cols[dim]);
    return term == 0;
}

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const swap *s = n->attributes;
    const uint32_t added = TFVK_MAX_RANK - dy[0]->shape.rank;
    dx[0] = op_transpose(g, dy[0], s->first - added, s->second - added);
}

tensor *op_transpose(graph *g, tensor *x, uint32_t first, uint32_t second)
{
    static const operation within_token = {
        .name = "transpose", .backward = backward, .lower = lower, .find_term = find_term};
    static const operation across_tokens = {
        .name = "transpose", .backward = backward, .lower = lower};
    if (graph_failed(g) || first == second)
        return x;
    tfvk_shape shape = x->shape;
    shape.dims[first] = x->shape.dims[second];
    shape.dims[second] = x->shape.dims[first];
    const uint32_t added = TFVK_MAX_RANK - shape.rank;
    return GRAPH_ADD(g, .op = MIN(first, second) >= 2 ? &within_token : &across_tokens,
                     .inputs = {x}, .outputs = {graph_tensor(g, shape)},
                     .attributes = ATTRIBUTES(g, swap, first + added, second + added),
                     .epilogue = PLAIN_EPILOGUE);
}
