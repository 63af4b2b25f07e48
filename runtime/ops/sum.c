// Sums along dimensions: the gradients of whatever was broadcast.
#include "base/numbers.h"
#include "ops/launch.h"
#include "ops/ops.h"

#include <math.h>

// A longer sum takes two stages, so that there are threads enough to fill a GPU.
enum { MAX_SINGLE_STAGE = 32, MAX_SPAN = 1024 };

// Terms seen as [outer, count, pitch, cols], summed along `count`, for `inner` of each pitch.
typedef struct row_sum {
    uint32_t outer, count, inner, pitch;
} row_sum;

typedef struct factors {
    view views[3];
    uint32_t count;
} factors;

static uint32_t factor_rows_that_fit(const lowering *l, const factors *terms)
{
    uint32_t most = UINT32_MAX;
    for (uint32_t i = 0; i < terms->count; i++)
        most = MIN(most, rows_that_fit(l, terms->views[i]));
    return most;
}

static void emit_stage(lowering *l, const factors *terms, row_sum sum, uint32_t span,
                       const bound_epilogue *end)
{
    static const char *const names[] = {"x", "y", "stats"};
    const uint32_t runs = DIV_UP(sum.count, span);
    const uint32_t fitting = MIN(factor_rows_that_fit(l, terms) / (span * sum.pitch),
                                 epilogue_rows_that_fit(l, end) / sum.inner);
    const uint32_t most = MAX(fitting, 1);
    for (uint32_t first = 0; first < sum.outer * runs; first += most) {
        const uint32_t count = MIN(most, sum.outer * runs - first);
        const uint32_t last = first + count - 1;
        const uint32_t first_term = (first / runs * sum.count + first % runs * span) * sum.pitch;
        const uint32_t last_term =
            (last / runs * sum.count + MIN((last % runs + 1) * span, sum.count) - 1) * sum.pitch;
        launch what = {
            .shader.name = "sum_rows",
            .constants = {MACRO(PRODUCT, terms->count > 1), MACRO(NORMED, terms->count > 2)},
            .push.arguments = {sum.count, span, sum.inner, sum.pitch, first_term, end->first_row},
        };
        for (uint32_t i = 0; i < terms->count; i++)
            what.operands[i] = READ_WHOLE(names[i], view_rows(terms->views[i], first_term,
                                                              last_term + sum.inner - first_term));
        const bound_epilogue part =
            epilogue_window(*end, first * sum.inner, count * sum.inner, 0, end->outputs[0].cols);
        emit_with_epilogue(l, &what, &part);
    }
}

static void emit_row_sum(lowering *l, factors terms, row_sum sum, const bound_epilogue *end)
{
    for (;;) {
        const uint32_t even =
            sum.count <= MAX_SINGLE_STAGE ? sum.count : (uint32_t)ceil(sqrt(sum.count));
        const uint32_t span =
            MIN(MIN(even, MAX_SPAN), MAX(factor_rows_that_fit(l, &terms) / sum.pitch, 2));
        if (span >= sum.count)
            break;
        const uint32_t runs = DIV_UP(sum.count, span);
        const bound_epilogue partial =
            plain_epilogue(scratch(l, sum.outer * runs * sum.inner, terms.views[0].cols));
        emit_stage(l, &terms, sum, span, &partial);
        terms = (factors){{partial.outputs[0]}, 1};
        sum = (row_sum){sum.outer, runs, sum.inner, sum.inner};
    }
    emit_stage(l, &terms, sum, sum.count, end);
}

void emit_sum_of_parts(lowering *l, view parts, uint32_t count, uint32_t pitch,
                       const bound_epilogue *e)
{
    emit_row_sum(l, (factors){{parts}, 1}, (row_sum){1, count, e->outputs[0].rows, pitch}, e);
}

static void lower_rows(lowering *l, const node *n)
{
    factors terms = {.count = n->input_count - n->epilogue.input_count};
    for (uint32_t i = 0; i < terms.count; i++)
        terms.views[i] = n->inputs[i]->place;
    const bound_epilogue end = epilogue_of(n);
    emit_row_sum(l, terms, *(const row_sum *)n->attributes, &end);
}

static void lower_columns(lowering *l, const node *n)
{
    const view x = n->inputs[0]->place;
    emit_per_row(
        l,
        &(launch){.shader.name = "sum_columns",
                  .operands = {READ_ROWS("x", x), WRITE_ROWS("total", n->outputs[0]->place)}},
        x);
}

static const operation sum_rows_operation = {"sum", .lower = lower_rows, .either_inputs = 3};
// Its y is centred first, which would magnify any rounding.
static const operation sum_normed_operation = {"sum", .lower = lower_rows, .either_inputs = 1};
static const operation sum_columns_operation = {"sum", .lower = lower_columns};

static tensor *sum_rows(graph *g, tensor *x, tensor *y, tensor *stats, row_sum sum,
                        tfvk_shape shape)
{
    return GRAPH_ADD(g, stats ? &sum_normed_operation : &sum_rows_operation, {x, y, stats},
                     {graph_tensor(g, shape)}, .attributes = graph_copy(g, &sum, sizeof sum),
                     .epilogue = PLAIN_EPILOGUE);
}

tensor *op_sum_normed(graph *g, tensor *x, tensor *y, tensor *y_stats)
{
    if (graph_failed(g))
        return NULL;
    return sum_rows(g, x, y, y_stats, (row_sum){1, x->place.rows, 1, 1}, TFVK_SHAPE(x->place.cols));
}

// Sums the first run of leading dimensions that `have` has and `wanted` has not, and updates
// `have`.
static row_sum take_first_run(tfvk_shape *have, tfvk_shape wanted)
{
    row_sum sum = {1, 1, 1, 1};
    for (uint32_t i = 0; i + 1 < TFVK_MAX_RANK; i++) {
        if (sum.inner == 1 && wanted.dims[i] == 1) {
            sum.count *= have->dims[i];
            have->dims[i] = 1;
        } else if (sum.count == 1) {
            sum.outer *= have->dims[i];
        } else {
            sum.pitch = sum.inner *= have->dims[i];
        }
    }
    return sum;
}

tensor *op_sum_to(graph *g, tensor *x, tensor *y, tfvk_shape shape)
{
    if (graph_failed(g))
        return NULL;
    tfvk_shape both;
    if (!shape_broadcast(x->shape, shape, &both) ||
        shape_elements(both) != shape_elements(x->shape))
        return graph_fail(g, "a gradient of %s does not fit an input of %s",
                          shape_text(x->shape).text, shape_text(shape).text);
    // The product is taken on the way only by a sum over rows, of factors of one size.
    if (y && (shape_rows(shape) == x->place.rows ||
              shape_elements(y->shape) != shape_elements(x->shape))) {
        x = op_mul(g, x, y);
        y = NULL;
    }

    // The last node takes the wanted shape itself, so that it can write straight to its target.
    tfvk_shape have = shape_widened(both);
    for (; x && shape_rows(have) != shape_rows(shape); y = NULL) {
        const row_sum sum = take_first_run(&have, shape_widened(shape));
        x = sum_rows(g, x, y, NULL, sum,
                     shape_elements(have) == shape_elements(shape) ? shape : have);
    }
    if (shape_cols(have) != shape_cols(shape))
        x = GRAPH_ADD(g, &sum_columns_operation, {x}, {graph_tensor(g, shape)});
    return op_reshape(g, x, shape);
}
