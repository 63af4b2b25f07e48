// Cutting a matrix product into pieces that fit.
#include "lower/matmul.h"
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

enum { SHORT_LOOP_DEPTH = 16384, LARGEST_TILE = 128 };

// Every few rows read a whole panel, which should stay in a core's own cache.
enum { CACHED_PANEL_DEPTH = 2048 };

static view operand_window(view v, bool transposed, uint32_t first, uint32_t count,
                           uint32_t first_k, uint32_t depth)
{
    return transposed ? view_cols(view_rows(v, first_k, depth), first, count)
                      : view_cols(view_rows(v, first, count), first_k, depth);
}

// Pieces of at most `most`, all about as large. They start on quads, and on tiles where they can.
static uint32_t piece_size(uint32_t size, uint64_t most)
{
    if (size <= most)
        return size;
    const uint64_t grain = most >= 512 ? 128 : most >= 16 ? 16 : 4;
    const uint64_t bound = MAX(most / grain, 1) * grain;
    return (uint32_t)ROUND_UP(DIV_UP(size, DIV_UP(size, bound)), grain);
}

// Rows between the partial results of a split depth, such that no two share a bindable offset.
static uint32_t part_pitch(uint32_t rows)
{
    return rows < 16 ? rows : ROUND_UP(rows, 16);
}

// The largest piece whose operands fit their bindings, and whose work is bounded.
static product largest_piece(const lowering *l, const product *p, const bound_epilogue *fused,
                             const choice *chosen)
{
    uint64_t rows = epilogue_rows_that_fit(l, fused);
    uint64_t cols = p->cols;
    uint64_t depth = ROUND_UP(DIV_UP(p->depth, chosen->splits), 128);
    uint64_t *along_a = p->a_transposed ? &depth : &rows;
    uint64_t *along_b = p->b_transposed ? &depth : &cols;
    *along_a = MIN(*along_a, rows_that_fit(l, p->a));
    *along_b = MIN(*along_b, rows_that_fit(l, p->b));
    if (l->target->device.short_loops)
        depth = MIN(depth, SHORT_LOOP_DEPTH);

    if (((const matmul_kernel *)chosen->variant->detail)->packs) {
        depth = p->depth > 2 * CACHED_PANEL_DEPTH ? MIN(depth, CACHED_PANEL_DEPTH) : depth;
        // A packed copy, padded to panels of up to 64, must fit a binding too.
        const uint64_t panel_depths = rows_that_fit(l, (view){.cols = 64, .stride = 64});
        depth = MIN(depth, MAX(panel_depths / 16, 1) * 16);
        const uint64_t most = MAX(panel_depths / ROUND_UP(MIN(depth, p->depth), 16), 1) * 64;
        rows = MIN(rows, most);
        cols = MIN(cols, most);
    }

    // The work is bounded by taking fewer rows, down to one tile, and then fewer columns.
    product piece = {.depth = piece_size(p->depth, depth)};
    const uint64_t results = (uint64_t)(launch_flops_limit(l->target) / 2 / piece.depth);
    piece.cols = piece_size(p->cols, MIN(cols, MAX(results / LARGEST_TILE, LARGEST_TILE)));
    if (piece.depth < p->depth) // At least two partial results must fit a binding, to be summed.
        rows = MIN(
            rows,
            rows_that_fit(l, (view){.cols = piece.cols, .stride = 4 * quads_of(piece.cols)}) / 3);
    rows = MIN(rows, MAX(results / piece.cols, LARGEST_TILE));
    piece.rows = piece_size(p->rows, rows);
    return piece;
}

// One launch, for the part of the result that `fused` covers.
static void emit_piece(lowering *l, const product *whole, const variant *chosen,
                       const bound_epilogue *where, uint32_t first_k, uint32_t depth,
                       const bound_epilogue *fused)
{
    product p = *whole;
    p.rows = fused->outputs[0].rows;
    p.cols = fused->outputs[0].cols;
    p.depth = depth;
    p.a = operand_window(p.a, p.a_transposed, where->first_row, p.rows, first_k, depth);
    p.b = operand_window(p.b, p.b_transposed, where->first_col, p.cols, first_k, depth);
    launch what = {
        .variant = chosen->name,
        .operands = {READ_WHOLE("a", p.a), READ_WHOLE("b", p.b)},
        .push.arguments = {depth},
        .flops = 2.0 * p.rows * p.cols * depth,
    };
    launch_add_epilogue(l, &what, fused);
    const matmul_kernel *kernel = chosen->detail;
    kernel->emit(l, &p, &what, kernel->tile);
}

static void emit_tile(lowering *l, const product *p, const variant *chosen, uint32_t depth,
                      const bound_epilogue *fused)
{
    const uint32_t parts = DIV_UP(p->depth, depth);
    if (parts == 1) {
        emit_piece(l, p, chosen, fused, 0, depth, fused);
        return;
    }
    const view result = fused->outputs[0];
    const uint32_t pitch = part_pitch(result.rows);
    const view partials = scratch(l, parts * pitch, result.cols);
    for (uint32_t i = 0; i < parts; i++) {
        const bound_epilogue partial = plain_epilogue(view_rows(partials, i * pitch, result.rows));
        emit_piece(l, p, chosen, fused, i * depth, MIN(depth, p->depth - i * depth), &partial);
    }
    emit_sum_of_parts(l, partials, parts, pitch, fused);
}

bool sums_over_rows(const node *n)
{
    return (n->op->lower == lower_matmul || n->op->lower == lower_expert_matmul) &&
           ((const matmul_form *)n->attributes)->a_transposed;
}

void lower_matmul(lowering *l, const node *n)
{
    const matmul_form *f = n->attributes;
    const bound_epilogue fused = epilogue_of(n);
    const view a = n->inputs[0]->place;
    const product p = {.a = a,
                       .b = n->inputs[1]->place,
                       .a_transposed = f->a_transposed,
                       .b_transposed = f->b_transposed,
                       .rows = fused.outputs[0].rows,
                       .cols = fused.outputs[0].cols,
                       .depth = f->a_transposed ? a.rows : a.cols};
    const choice chosen = choose_matmul(l, &p);
    const product piece = largest_piece(l, &p, &fused, &chosen);
    for (uint32_t row = 0; row < p.rows; row += piece.rows) {
        for (uint32_t col = 0; col < p.cols; col += piece.cols) {
            const bound_epilogue tile = epilogue_window(fused, row, MIN(piece.rows, p.rows - row),
                                                        col, MIN(piece.cols, p.cols - col));
            emit_tile(l, &p, chosen.variant, piece.depth, &tile);
        }
    }
}

// Only the device knows where an expert's rows are, so these are cut along the columns alone.
void lower_expert_matmul(lowering *l, const node *n)
{
    const matmul_form *f = n->attributes;
    const bound_epilogue fused = epilogue_of(n);
    const view a = n->inputs[0]->place, b = n->inputs[1]->place, result = fused.outputs[0];
    const view starts = n->inputs[EXPERT_STARTS]->place;
    const bool biased = n->input_count - n->epilogue.input_count > EXPERT_BIAS;
    product p = {.a = a,
                 .a_transposed = f->a_transposed,
                 .b_transposed = f->b_transposed,
                 .rows = f->a_transposed ? a.cols : a.rows,
                 .cols = result.cols,
                 .depth = f->a_transposed ? a.rows : a.cols,
                 .experts = starts.cols - 1};
    require_short_loop(l, p.depth / 3, "multiply so many routed rows; use a smaller batch");
    const variant *chosen = choose_matmul(l, &p).variant;
    const matmul_kernel *kernel = chosen->detail;
    const double col_flops = 2.0 * p.rows * p.depth;
    const uint32_t most =
        piece_size(p.cols, (uint64_t)MAX(launch_flops_limit(l->target) / col_flops, LARGEST_TILE));
    for (uint32_t col = 0; col < result.cols; col += most) {
        p.cols = MIN(most, result.cols - col);
        p.b = p.b_transposed ? view_cols(b, col, p.cols) : view_rows(b, col, b.rows - col);
        launch what = {
            .variant = chosen->name,
            .constants = {MACRO(ROUTED, true), MACRO(BIASED, biased), NUMBER(EXPERTS, p.experts),
                          NUMBER(EXPERT_ROWS, p.a_transposed ? p.rows : b.rows / p.experts)},
            .operands = {READ_WHOLE("a", a),
                         READ_WHOLE("b", p.b),
                         {.name = "starts", .access = READ_ELEMENTS, .window = starts}},
            .push.arguments = {p.depth},
            .flops = col_flops * p.cols,
        };
        if (biased)
            launch_add_operand(
                &what, READ_WHOLE("bias", view_cols(n->inputs[EXPERT_BIAS]->place, col, p.cols)));
        const bound_epilogue part = epilogue_window(fused, 0, result.rows, col, p.cols);
        launch_add_epilogue(l, &what, &part);
        kernel->emit(l, &p, &what, kernel->tile);
    }
}
