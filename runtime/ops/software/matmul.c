// The matrix product on software drivers.
#include "base/numbers.h"
#include "ops/software/software.h"

void emit_matmul_shuffle(lowering *l, const product *p, launch *what, tiling tiles)
{
    const uint32_t lanes = l->target->device.subgroup_size;
    const uint32_t tile = 4 * lanes;
    (void)tiles;
    // A wider tile fetches less and takes twice as long to compile, which only a large product
    // repays.
    const bool wide =
        lanes <= 8 && p->cols > tile && (uint64_t)p->rows * p->cols * p->depth >= 40 * MIB;
    const uint32_t width = wide ? 2 : 1;
    use_matmul_kernel(what, "matmul_shuffle", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(LANES, lanes), NUMBER(DEPTH, lanes > 8 ? 4 : 8),
                  NUMBER(WIDTH, width));
    what->subgroups = GPU_FULL_SUBGROUPS;
    what->groups = matmul_tile_count(p, tile, width * tile);
    emit(l, what);
}

static view emit_pack(lowering *l, view source, bool transposed, bool panels)
{
    const uint32_t lanes = l->target->device.subgroup_size;
    const uint32_t size = transposed ? source.cols : source.rows;
    const uint32_t depth = transposed ? source.rows : source.cols;
    const uint32_t rows = ROUND_UP(size, panels ? 4 * lanes : 16);
    const uint32_t depths = ROUND_UP(depth, panels ? 16 : 4);
    const view packed =
        panels ? scratch(l, rows / (4 * lanes) * depths, 4 * lanes) : scratch(l, size, depth);
    launch what = {
        .method = {.kind = CHOICE_MATMUL, .variant = variant_named(CHOICE_MATMUL, "packed")},
        .constants = {NUMBER(LANES, lanes), FLAG(PANELS, panels)},
        .operands = {READ_WHOLE("a", source), WRITE_ROWS("packed", packed)},
        .arguments = {PUSH(depth, depth)},
        .push.rows = size,
        .groups = DIV_UP((uint64_t)rows / 16 * (depths / 4), 128),
    };
    use_matmul_kernel(&what, "matmul_pack", transposed, false);
    emit(l, &what);
    return packed;
}

static void read_by_address(launch *what, view a, view b)
{
    what->operands[0] = READ_WHOLE("a", a);
    what->operands[1] = READ_WHOLE("b", b);
    LAUNCH_PUSH(what, PUSH_ADDRESS(a, 0), PUSH_ADDRESS(b, 1), PUSH(a_stride, a.stride),
                PUSH(b_stride, b.stride));
}

// A packed copy, padded to panels of up to 64, must fit a binding too.
void limit_packed_piece(const lowering *l, const product *p, piece_limits *most)
{
    enum { CACHED_DEPTH = 2048 }; // Every few rows read a whole panel, so it should stay cached.
    const uint64_t panel_depths = rows_that_fit(l, (view){.cols = 64, .stride = 64}) / p->batch;
    if (p->depth > 2 * CACHED_DEPTH)
        most->depth = MIN(most->depth, CACHED_DEPTH);
    most->depth = MIN(most->depth, MAX(panel_depths / 16, 1) * 16);
    const uint64_t side = MAX(panel_depths / ROUND_UP(MIN(most->depth, p->depth), 16), 1) * 64;
    most->rows = MIN(most->rows, side);
    most->cols = MIN(most->cols, side);
}

void emit_matmul_packed(lowering *l, const product *p, launch *what, tiling tiles)
{
    enum { TILE_ROWS = 16, FEW_COLS = 128, STREAMED_COLS = 32 };
    const uint32_t lanes = l->target->device.subgroup_size;
    const uint32_t tile = 4 * lanes;
    (void)tiles;
    LAUNCH_DEFINE(what, NUMBER(LANES, lanes));
    what->subgroups = GPU_FULL_SUBGROUPS;
    if (p->rows <= MIN(lanes, MAX_VECTOR_ROWS) && p->depth >= tile && !p->a_transposed &&
        !p->b_transposed && !is_narrow(p->a)) {
        use_matmul_kernel(what, "matmul_streamed", false, false);
        read_by_address(what, p->a, p->b);
        what->groups = DIV_UP(p->cols, STREAMED_COLS);
    } else {
        // Packing widens to fp32. For A, it costs more than it saves where few panels read it.
        const bool packs_a = is_narrow(p->a) || (p->a_transposed && p->cols > FEW_COLS);
        const view a = packs_a ? emit_pack(l, p->a, p->a_transposed, false) : p->a;
        use_matmul_kernel(what, "matmul_packed", p->a_transposed && !packs_a, false);
        read_by_address(what, a, emit_pack(l, p->b, p->b_transposed, true));
        what->groups = matmul_tile_count(p, TILE_ROWS, tile);
    }
    emit(l, what);
}
