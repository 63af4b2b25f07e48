// Cutting a matrix product into pieces that fit.
#include "lower/matmul.h"
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

enum { SHORT_LOOP_DEPTH = 16384, LARGEST_TILE = 256 };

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
    const uint64_t grain = most >= 1024 ? LARGEST_TILE : most >= 256 ? 128 : most >= 16 ? 16 : 4;
    const uint64_t bound = MAX(most / grain, 1) * grain;
    return (uint32_t)ROUND_UP(DIV_UP(size, DIV_UP(size, bound)), grain);
}

// Rows between the partial results of a split depth, such that no two share a bindable offset.
static uint32_t part_pitch(uint32_t rows)
{
    return rows < 16 ? rows : ROUND_UP(rows, 16);
}

static uint32_t parts_that_fit(const lowering *l, uint32_t rows, uint32_t cols)
{
    return rows_that_fit(l, (view){.cols = cols, .stride = 4 * quads_of(cols)}) / part_pitch(rows);
}

// The largest piece whose operands fit their bindings, and whose work is bounded.
static product largest_piece(const lowering *l, const product *p, const bound_epilogue *fused,
                             method chosen)
{
    uint64_t rows = epilogue_rows_that_fit(l, fused);
    uint64_t cols = p->cols;
    uint64_t depth = p->depth;
    uint64_t *along_a = p->a_transposed ? &depth : &rows;
    uint64_t *along_b = p->b_transposed ? &depth : &cols;
    *along_a = MIN(*along_a, rows_that_fit(l, p->a));
    *along_b = MIN(*along_b, rows_that_fit(l, p->b));
    if (l->target->device.short_loops)
        depth = MIN(depth, SHORT_LOOP_DEPTH);

    if (((const matmul_kernel *)chosen.variant->detail)->packs) {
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

enum { DEPTH, BAND, PART_DEPTH, PART_PITCH }; // Of the arguments.

static void emit_kernel(lowering *l, const product *p, launch *what)
{
    const tiling tiles = matmul_tiling(l->target, p, what->method);
    what->push.arguments[DEPTH] = p->depth;
    what->push.arguments[BAND] = tiles.band;
    what->flops = 2.0 * p->rows * p->cols * p->depth;
    ((const matmul_kernel *)what->method.variant->detail)->emit(l, p, what, tiles);
}

// The part of the product that gives `where`, over some of its depth.
static product piece_of(const product *whole, const bound_epilogue *where, uint32_t first_k,
                        uint32_t depth)
{
    product p = *whole;
    p.rows = where->outputs[0].rows;
    p.cols = where->outputs[0].cols;
    p.depth = depth;
    p.a = operand_window(p.a, p.a_transposed, where->first_row, p.rows, first_k, depth);
    p.b = operand_window(p.b, p.b_transposed, where->first_col, p.cols, first_k, depth);
    return p;
}

static launch launch_of(const lowering *l, const product *p, method chosen,
                        const bound_epilogue *fused)
{
    launch what = {.method = chosen, .operands = {READ_WHOLE("a", p->a), READ_WHOLE("b", p->b)}};
    launch_add_epilogue(l, &what, fused);
    return what;
}

// To keep the cores busy, one launch takes the parts of the depth side by side.
static void emit_split(lowering *l, const product *p, method chosen, uint32_t part_depth,
                       const bound_epilogue *fused)
{
    const uint32_t parts = DIV_UP(p->depth, part_depth), pitch = part_pitch(p->rows);
    const bound_epilogue partial =
        plain_epilogue(scratch(l, (parts - 1) * pitch + p->rows, p->cols));
    launch what = launch_of(l, p, chosen, &partial);
    LAUNCH_DEFINE(&what, MACRO(SPLIT, true));
    what.layers = parts;
    what.push.rows = p->rows;
    what.push.arguments[PART_DEPTH] = part_depth;
    what.push.arguments[PART_PITCH] = pitch;
    emit_kernel(l, p, &what);
    emit_sum_of_parts(l, partial.outputs[0], parts, pitch, fused);
}

// A depth that is too long for one launch takes several.
static void emit_in_depths(lowering *l, const product *whole, method chosen, uint32_t depth,
                           const bound_epilogue *fused)
{
    const view result = fused->outputs[0];
    const uint32_t parts = DIV_UP(whole->depth, depth), pitch = part_pitch(result.rows);
    const view partials = scratch(l, parts * pitch, result.cols);
    for (uint32_t i = 0; i < parts; i++) {
        const bound_epilogue partial = plain_epilogue(view_rows(partials, i * pitch, result.rows));
        const product p = piece_of(whole, fused, i * depth, MIN(depth, whole->depth - i * depth));
        launch what = launch_of(l, &p, chosen, &partial);
        emit_kernel(l, &p, &what);
    }
    emit_sum_of_parts(l, partials, parts, pitch, fused);
}

static void emit_tile(lowering *l, const product *whole, method chosen, uint32_t most_depth,
                      const bound_epilogue *fused)
{
    const product p = piece_of(whole, fused, 0, whole->depth);
    const uint32_t splits = MAX(MIN(chosen.tiles.splits, parts_that_fit(l, p.rows, p.cols)), 1);
    const uint32_t part_depth = ROUND_UP(DIV_UP(p.depth, splits), SPLIT_GRAIN);
    if (most_depth < p.depth) {
        emit_in_depths(l, whole, chosen, most_depth, fused);
    } else if (part_depth < p.depth) {
        emit_split(l, &p, chosen, part_depth, fused);
    } else {
        launch what = launch_of(l, &p, chosen, fused);
        emit_kernel(l, &p, &what);
    }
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
    const method chosen = choose_matmul(l, &p);
    const product piece = largest_piece(l, &p, &fused, chosen);
    for (uint32_t row = 0; row < p.rows; row += piece.rows) {
        for (uint32_t col = 0; col < p.cols; col += piece.cols) {
            const bound_epilogue tile = epilogue_window(fused, row, MIN(piece.rows, p.rows - row),
                                                        col, MIN(piece.cols, p.cols - col));
            emit_tile(l, &p, chosen, piece.depth, &tile);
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
    const bool biased = own_input_count(n) > EXPERT_BIAS;
    product p = {.a = a,
                 .a_transposed = f->a_transposed,
                 .b_transposed = f->b_transposed,
                 .rows = f->a_transposed ? a.cols : a.rows,
                 .cols = result.cols,
                 .depth = f->a_transposed ? a.rows : a.cols,
                 .experts = starts.cols - 1};
    require_short_loop(l, p.depth / 3, "multiply so many routed rows; use a smaller batch");
    const method chosen = choose_matmul(l, &p);
    const double col_flops = 2.0 * p.rows * p.depth;
    const uint32_t most =
        piece_size(p.cols, (uint64_t)MAX(launch_flops_limit(l->target) / col_flops, LARGEST_TILE));
    for (uint32_t col = 0; col < result.cols; col += most) {
        p.cols = MIN(most, result.cols - col);
        p.b = p.b_transposed ? view_cols(b, col, p.cols) : view_rows(b, col, b.rows - col);
        launch what = {
            .method = chosen,
            .constants = {MACRO(ROUTED, true), MACRO(BIASED, biased), NUMBER(EXPERTS, p.experts),
                          NUMBER(EXPERT_ROWS, p.a_transposed ? p.rows : b.rows / p.experts)},
            .operands = {READ_WHOLE("a", a),
                         READ_WHOLE("b", p.b),
                         {.name = "starts", .access = READ_ELEMENTS, .window = starts}},
        };
        if (biased)
            launch_add_operand(
                &what, READ_WHOLE("bias", view_cols(n->inputs[EXPERT_BIAS]->place, col, p.cols)));
        const bound_epilogue part = epilogue_window(fused, 0, result.rows, col, p.cols);
        launch_add_epilogue(l, &what, &part);
        emit_kernel(l, &p, &what);
    }
}
