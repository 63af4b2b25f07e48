// Cutting a matrix product into pieces that fit.
#include "base/numbers.h"
#include "ops/matmul/kernel.h"
#include "ops/ops.h"

enum { SHORT_LOOP_DEPTH = 16384, LARGEST_TILE = 256 };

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
static uint32_t part_stride(uint32_t rows)
{
    return rows < 16 ? rows : ROUND_UP(rows, 16);
}

// How many rows of partial results one binding holds, for each matrix of the batch.
static uint32_t partial_rows_that_fit(const lowering *l, const product *p, uint32_t cols)
{
    return rows_that_fit(l, (view){.cols = cols, .stride = 4 * quads_of(cols)}) / p->batch;
}

// The largest piece whose operands fit their bindings, and whose work is bounded.
static product largest_piece(const lowering *l, const product *p, const bound_epilogue *fused,
                             method chosen)
{
    const matmul_kernel *kernel = chosen.variant->detail;
    piece_limits most = {
        .rows = epilogue_rows_that_fit(l, fused), .cols = p->cols, .depth = p->depth};
    uint64_t *along_a = p->a_transposed ? &most.depth : &most.rows;
    uint64_t *along_b = p->b_transposed ? &most.depth : &most.cols;
    *along_a = MIN(*along_a, rows_that_fit(l, p->a));
    *along_b = MIN(*along_b, rows_that_fit(l, p->b));
    if (l->target->device.short_loops)
        most.depth = MIN(most.depth, SHORT_LOOP_DEPTH);
    if (kernel->limit)
        kernel->limit(l, p, &most);

    // The work is bounded by taking fewer rows, down to one tile, and then fewer columns.
    product piece = {.depth = piece_size(p->depth, most.depth)};
    const uint64_t results = (uint64_t)(launch_flops_limit(l->target) / 2 / piece.depth / p->batch);
    piece.cols = piece_size(p->cols, MIN(most.cols, MAX(results / LARGEST_TILE, LARGEST_TILE)));
    // At least two partial results must fit a binding, to be summed. In a batch, all those of one
    // matrix lie before the next one's.
    const uint32_t parts = DIV_UP(p->depth, piece.depth), bound = p->batch > 1 ? MAX(parts, 3) : 3;
    if (parts > 1)
        most.rows = MIN(most.rows, partial_rows_that_fit(l, p, piece.cols) / bound);
    piece.rows = piece_size(p->rows, MIN(most.rows, MAX(results / piece.cols, LARGEST_TILE)));
    return piece;
}

static void emit_kernel(lowering *l, const product *p, launch *what)
{
    const tiling tiles = matmul_tiling(l->target, p, what->method);
    LAUNCH_PUSH(what, PUSH(depth, p->depth), PUSH(band, tiles.band));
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
    const uint32_t parts = DIV_UP(p->depth, part_depth), stride = part_stride(p->rows);
    const bound_epilogue partial =
        plain_epilogue(scratch(l, (parts - 1) * stride + p->rows, p->cols));
    launch what = launch_of(l, p, chosen, &partial);
    LAUNCH_DEFINE(&what, MACRO(SPLIT, true));
    what.layers = parts;
    what.push.rows = p->rows;
    LAUNCH_PUSH(&what, PUSH(part_depth, part_depth), PUSH(part_stride, stride));
    emit_kernel(l, p, &what);
    emit_sum_of_parts(l, partial.outputs[0], parts, stride, fused);
}

// A depth that is too long for one launch takes several.
static void emit_in_depths(lowering *l, const product *whole, method chosen, uint32_t depth,
                           const bound_epilogue *fused)
{
    const view result = fused->outputs[0];
    const uint32_t parts = DIV_UP(whole->depth, depth), stride = part_stride(result.rows);
    const view partials = scratch(l, parts * stride, result.cols);
    for (uint32_t i = 0; i < parts; i++) {
        const bound_epilogue partial = plain_epilogue(view_rows(partials, i * stride, result.rows));
        const product p = piece_of(whole, fused, i * depth, MIN(depth, whole->depth - i * depth));
        launch what = launch_of(l, &p, chosen, &partial);
        emit_kernel(l, &p, &what);
    }
    emit_sum_of_parts(l, partials, parts, stride, fused);
}

static void emit_tile(lowering *l, const product *whole, method chosen, uint32_t most_depth,
                      const bound_epilogue *fused)
{
    const product p = piece_of(whole, fused, 0, whole->depth);
    const uint32_t parts_that_fit = partial_rows_that_fit(l, &p, p.cols) / part_stride(p.rows);
    const uint32_t splits = MAX(MIN(chosen.tiles.splits, parts_that_fit), 1);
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

bool is_product(const node *n)
{
    return n->op->lower == lower_matmul || n->op->lower == lower_expert_matmul;
}

bool sums_over_rows(const node *n)
{
    return is_product(n) && ((const matmul_form *)n->attributes)->a_transposed;
}

static void emit_pieces(lowering *l, const product *p, method chosen, const bound_epilogue *fused)
{
    const product piece = largest_piece(l, p, fused, chosen);
    for (uint32_t row = 0; row < p->rows; row += piece.rows) {
        for (uint32_t col = 0; col < p->cols; col += piece.cols) {
            const bound_epilogue tile = epilogue_window(*fused, row, MIN(piece.rows, p->rows - row),
                                                        col, MIN(piece.cols, p->cols - col));
            emit_tile(l, p, chosen, piece.depth, &tile);
        }
    }
}

// ---- Batches -----------------------------------------------------------------------------------

// A tensor's rows as a batch of matrices. A single row serves them all.
static view as_matrices(view v, uint32_t batch, bool interleaved)
{
    if (batch == 1 || v.rows == 1)
        return v;
    v.rows /= batch;
    v.batch = batch;
    v.step = interleaved ? v.stride : (uint64_t)v.rows * v.stride;
    v.stride *= interleaved ? batch : 1;
    return v;
}

// An epilogue tells how to broadcast an input from its rows. With one row to a matrix, all look
// like single rows, which reads the right one.
static bound_epilogue batched_epilogue(const node *n)
{
    const matmul_form *f = n->attributes;
    bound_epilogue e = epilogue_of(n);
    ARRAY_EACH (v, e.inputs, e.steps->input_count)
        *v = as_matrices(*v, f->batch, f->result_interleaved);
    ARRAY_EACH (v, e.outputs, e.steps->output_count)
        *v = as_matrices(*v, f->batch, f->result_interleaved);
    return e;
}

static uint64_t whole_matrices_that_fit(const lowering *l, view v)
{
    const view one = view_batch(v, 0, 1);
    const uint64_t spare_rows = MAX(rows_that_fit(l, one), v.rows) - v.rows;
    return v.step < v.stride ? UINT32_MAX : 1 + spare_rows * v.stride / v.step;
}

// Stacked matrices are cut between two. Interleaved ones are cut along their rows, like a single
// one.
static uint32_t batch_that_fits(const lowering *l, const product *p, const bound_epilogue *fused)
{
    enum { MOST = 1024 }; // Times the splits, within the workgroups of one axis.
    const double flops = 2.0 * p->rows * p->cols * p->depth;
    uint64_t most = (uint64_t)MIN(MAX(launch_flops_limit(l->target) / flops, 1), MOST);
    most = MIN(most, MIN(whole_matrices_that_fit(l, p->a), whole_matrices_that_fit(l, p->b)));
    ARRAY_EACH (v, fused->inputs, fused->steps->input_count)
        most = MIN(most, whole_matrices_that_fit(l, *v));
    ARRAY_EACH (v, fused->outputs, fused->steps->output_count)
        most = MIN(most, whole_matrices_that_fit(l, *v));
    return (uint32_t)DIV_UP(p->batch, DIV_UP(p->batch, most));
}

void lower_matmul(lowering *l, const node *n)
{
    const matmul_form *f = n->attributes;
    const bound_epilogue fused = batched_epilogue(n);
    const view a = as_matrices(n->inputs[0]->place, f->batch, f->a_interleaved);
    const product whole = {.a = a,
                           .b = as_matrices(n->inputs[1]->place, f->batch, f->b_interleaved),
                           .a_transposed = f->a_transposed,
                           .b_transposed = f->b_transposed,
                           .rows = fused.outputs[0].rows,
                           .cols = fused.outputs[0].cols,
                           .depth = f->a_transposed ? a.rows : a.cols,
                           .batch = f->batch};
    const method chosen = choose_matmul(l, &whole);
    const uint32_t most = batch_that_fits(l, &whole, &fused);
    for (uint32_t first = 0; first < whole.batch; first += most) {
        product p = whole;
        bound_epilogue part = fused;
        l->batch = p.batch = MIN(most, whole.batch - first);
        p.a = view_batch(p.a, first, p.batch);
        p.b = view_batch(p.b, first, p.batch);
        ARRAY_EACH (v, part.inputs, part.steps->input_count)
            *v = view_batch(*v, first, p.batch);
        ARRAY_EACH (v, part.outputs, part.steps->output_count)
            *v = view_batch(*v, first, p.batch);
        emit_pieces(l, &p, chosen, &part);
    }
    l->batch = 0;
}

// ---- Experts -----------------------------------------------------------------------------------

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
                 .batch = 1,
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
