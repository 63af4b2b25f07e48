// Sums over rows, in one stage or several, and over columns.
#include "base/numbers.h"
#include "ops/ops.h"
#include "ops/rows/rows.h"

#include <math.h>

// A longer sum takes two stages, so that there are threads enough to fill a GPU.
enum { MAX_SINGLE_STAGE = 32, MAX_SPAN = 1024 };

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
                       const bound_epilogue *fused)
{
    static const char *const names[] = {"x", "y", "stats"};
    const uint32_t runs = DIV_UP(sum.count, span);
    const uint32_t fitting = MIN(factor_rows_that_fit(l, terms) / (span * sum.stride),
                                 epilogue_rows_that_fit(l, fused) / sum.inner);
    const uint32_t most = MAX(fitting, 1);
    for (uint32_t first = 0; first < sum.outer * runs; first += most) {
        const uint32_t count = MIN(most, sum.outer * runs - first);
        const uint32_t last = first + count - 1;
        const uint32_t first_term = (first / runs * sum.count + first % runs * span) * sum.stride;
        const uint32_t last_term =
            (last / runs * sum.count + MIN((last % runs + 1) * span, sum.count) - 1) * sum.stride;
        launch what = {
            .shader.name = "sum_rows",
            .constants = {MACRO(PRODUCT, terms->count > 1), MACRO(NORMED, terms->count > 2)},
            .arguments = {PUSH(count, sum.count), PUSH(span, span), PUSH(inner, sum.inner),
                          PUSH(stride, sum.stride), PUSH(first_term, first_term),
                          PUSH(origin, fused->first_row)},
        };
        for (uint32_t i = 0; i < terms->count; i++)
            what.operands[i] = READ_WHOLE(names[i], view_rows(terms->views[i], first_term,
                                                              last_term + sum.inner - first_term));
        const bound_epilogue part = epilogue_window(*fused, first * sum.inner, count * sum.inner, 0,
                                                    fused->outputs[0].cols);
        emit_with_epilogue(l, &what, &part);
    }
}

static void emit_row_sum(lowering *l, factors terms, row_sum sum, const bound_epilogue *fused)
{
    for (;;) {
        const uint32_t even =
            sum.count <= MAX_SINGLE_STAGE ? sum.count : (uint32_t)ceil(sqrt(sum.count));
        const uint32_t span =
            MIN(MIN(even, MAX_SPAN), MAX(factor_rows_that_fit(l, &terms) / sum.stride, 2));
        if (span >= sum.count)
            break;
        const uint32_t runs = DIV_UP(sum.count, span);
        const bound_epilogue partial =
            plain_epilogue(scratch(l, sum.outer * runs * sum.inner, terms.views[0].cols));
        emit_stage(l, &terms, sum, span, &partial);
        terms = (factors){.views = {partial.outputs[0]}, .count = 1};
        sum = (row_sum){.outer = sum.outer, .count = runs, .inner = sum.inner, .stride = sum.inner};
    }
    emit_stage(l, &terms, sum, sum.count, fused);
}

void emit_sum_of_parts(lowering *l, view parts, uint32_t count, uint32_t stride,
                       const bound_epilogue *e)
{
    emit_row_sum(
        l, (factors){.views = {parts}, .count = 1},
        (row_sum){.outer = 1, .count = count, .inner = e->outputs[0].rows, .stride = stride}, e);
}

static factors factors_of(const node *n)
{
    factors terms = {.count = own_input_count(n)};
    for (uint32_t i = 0; i < terms.count; i++)
        terms.views[i] = n->inputs[i]->place;
    return terms;
}

void lower_sum_rows(lowering *l, const node *n)
{
    const bound_epilogue fused = epilogue_of(n);
    emit_row_sum(l, factors_of(n), *(const row_sum *)n->attributes, &fused);
}

// The last stage of a total, with a team for each quad of the result.
static void emit_finish(lowering *l, view parts, const bound_epilogue *fused)
{
    const view result = fused->outputs[0];
    const uint32_t head_width = parts.cols / result.cols, teams = quads_of(result.cols);
    launch what = {.shader.name = "total",
                   .constants = {FLAG(WITHIN_HEADS, head_width > 1)},
                   .operands = {READ_WHOLE("parts", parts)},
                   .arguments = {PUSH(count, parts.rows), PUSH(head_width, head_width)}};
    launch_add_epilogue(l, &what, fused);
    const view terms = {.rows = teams, .cols = parts.rows * MIN(4 * head_width, parts.cols)};
    const uint32_t team = launch_in_teams(l, &what, terms);
    what.push.rows = teams;
    what.groups = DIV_UP((uint64_t)teams * team, what.threads);
    emit(l, &what);
}

void lower_total(lowering *l, const node *n)
{
    enum { MAX_PARTS = 256, MAX_TEAM_QUADS = 16384 };
    const total_form *form = n->attributes;
    const bound_epilogue fused = epilogue_of(n);
    const uint32_t head_width = form->cols / fused.outputs[0].cols;
    const uint32_t team_quads = MIN(head_width, quads_of(form->cols)); // In each row.
    const uint32_t most_parts = MIN(MAX(MAX_TEAM_QUADS / team_quads, 1), MAX_PARTS);
    factors terms = factors_of(n);
    terms.views[TOTAL_X] = view_cols(terms.views[TOTAL_X], form->first_col, form->cols);
    for (;;) {
        const uint32_t rows = terms.views[TOTAL_X].rows, fitting = factor_rows_that_fit(l, &terms);
        const row_sum all = {.outer = 1, .count = rows, .inner = 1, .stride = 1};
        if (head_width == 1 && rows <= MIN(MAX_SINGLE_STAGE, fitting)) {
            emit_stage(l, &terms, all, MAX(rows, 1), &fused);
            return;
        }
        if (terms.count == 1 && rows <= MIN(most_parts, fitting)) {
            emit_finish(l, terms.views[TOTAL_X], &fused);
            return;
        }
        const uint32_t wanted = DIV_UP(rows, MAX_PARTS);
        const uint32_t span = MIN(MIN(MAX(wanted, MAX_SINGLE_STAGE), MAX_SPAN), MAX(fitting, 2));
        const bound_epilogue parts = plain_epilogue(scratch(l, DIV_UP(rows, span), form->cols));
        emit_stage(l, &terms, all, span, &parts);
        terms = (factors){.views = {parts.outputs[0]}, .count = 1};
    }
}

void lower_sum_columns(lowering *l, const node *n)
{
    const view x = n->inputs[0]->place;
    const bound_epilogue fused = epilogue_of(n);
    launch what = {.shader.name = "sum_columns", .operands = {READ_ROWS("x", x)}};
    launch_add_epilogue(l, &what, &fused);
    emit_per_row(l, &what, x);
}
