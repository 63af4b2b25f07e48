// The kernels of the matrix product, and which of them suits a device and a shape.
#include "base/numbers.h"
#include "lower/matmul.h"

enum { MIN_SPLIT_DEPTH = 512, MAX_VECTOR_ROWS = 8 };

static uint64_t tile_count(const product *p, uint32_t rows, uint32_t cols)
{
    const uint64_t down = !p->experts       ? DIV_UP(p->rows, rows)
                          : p->a_transposed ? (uint64_t)p->experts * DIV_UP(p->rows, rows)
                                            : p->rows / rows + p->experts;
    return down * DIV_UP(p->cols, cols);
}

static void use_kernel(launch *what, const char *name, bool a_transposed, bool b_transposed)
{
    what->shader.name = name;
    LAUNCH_DEFINE(what, FLAG(A_TRANSPOSED, a_transposed), FLAG(B_TRANSPOSED, b_transposed));
}

// ---- For software drivers ----------------------------------------------------------------------

static void emit_shuffle(lowering *l, const product *p, launch *what, uint32_t tile)
{
    const uint32_t lanes = l->target->device.subgroup_size;
    tile = 4 * lanes;
    // A wider tile fetches less and takes twice as long to compile, which only a large product
    // repays.
    const bool wide =
        lanes <= 8 && p->cols > tile && (uint64_t)p->rows * p->cols * p->depth >= 40 * MIB;
    const uint32_t width = wide ? 2 : 1;
    use_kernel(what, "matmul_shuffle", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(LANES, lanes), NUMBER(DEPTH, lanes > 8 ? 4 : 8),
                  NUMBER(WIDTH, width));
    what->subgroups = GPU_FULL_SUBGROUPS;
    what->groups = tile_count(p, tile, width * tile);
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
        .variant = "packed",
        .constants = {NUMBER(LANES, lanes), FLAG(PANELS, panels)},
        .operands = {READ_WHOLE("a", source), WRITE_ROWS("packed", packed)},
        .push = {.rows = size, .arguments = {depth}},
        .groups = DIV_UP((uint64_t)rows / 16 * (depths / 4), 128),
    };
    use_kernel(&what, "matmul_pack", transposed, false);
    emit(l, &what);
    return packed;
}

enum { A_STRIDE = 1, A_ADDRESS = 2, B_ADDRESS = 4, B_STRIDE = 6 }; // Of the arguments.

static void read_by_address(launch *what, view a, view b)
{
    what->operands[0] =
        (operand){.name = "a", .access = READ_QUADS, .window = a, .address_argument = A_ADDRESS};
    what->operands[1] =
        (operand){.name = "b", .access = READ_QUADS, .window = b, .address_argument = B_ADDRESS};
    what->push.arguments[A_STRIDE] = a.stride;
    what->push.arguments[B_STRIDE] = b.stride;
}

static void emit_packed(lowering *l, const product *p, launch *what, uint32_t tile)
{
    enum { TILE_ROWS = 16, FEW_COLS = 128, STREAMED_COLS = 32 };
    const uint32_t lanes = l->target->device.subgroup_size;
    tile = 4 * lanes;
    LAUNCH_DEFINE(what, NUMBER(LANES, lanes));
    what->subgroups = GPU_FULL_SUBGROUPS;
    if (p->rows <= MIN(lanes, MAX_VECTOR_ROWS) && p->depth >= tile && !p->a_transposed &&
        !p->b_transposed && !is_narrow(p->a)) {
        use_kernel(what, "matmul_streamed", false, false);
        read_by_address(what, p->a, p->b);
        what->groups = DIV_UP(p->cols, STREAMED_COLS);
    } else {
        // Packing widens to fp32. For A, it costs more than it saves where few panels read it.
        const bool packs_a = is_narrow(p->a) || (p->a_transposed && p->cols > FEW_COLS);
        const view a = packs_a ? emit_pack(l, p->a, p->a_transposed, false) : p->a;
        use_kernel(what, "matmul_packed", p->a_transposed && !packs_a, false);
        read_by_address(what, a, emit_pack(l, p->b, p->b_transposed, true));
        what->groups = tile_count(p, TILE_ROWS, tile);
    }
    emit(l, what);
}

// ---- For GPUs ----------------------------------------------------------------------------------

// With few registers, twice as many threads share a large tile.
static const char *lacks_large_tiles(const target *t)
{
    const gpu_info *device = &t->device;
    if (device->few_registers && device->max_invocations < 512)
        return "512 invocations";
    return device->max_invocations >= 256 && device->shared_bytes >= 32 * KIB
               ? NULL
               : "256 invocations and 32 KiB of shared memory";
}

static void emit_in_tiles(lowering *l, const product *p, launch *what, uint32_t tile)
{
    launch_specialize(l, what);
    const bool whole =
        what->constant_pitches && !p->experts && p->rows % tile == 0 && p->cols % tile == 0;
    LAUNCH_DEFINE(what, NUMBER(TILE, tile), MACRO(WHOLE_TILES, whole));
    what->groups = tile_count(p, tile, tile);
    emit(l, what);
}

static void emit_tiled(lowering *l, const product *p, launch *what, uint32_t tile)
{
    const gpu_info *device = &l->target->device;
    const uint32_t row_quads = tile > 32 ? 2 : 1,
                   col_quads = tile > 64 && !device->few_registers ? 2 : 1;
    use_kernel(what, "matmul_tiled", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(ROW_QUADS, row_quads), NUMBER(COL_QUADS, col_quads),
                  MACRO(ROLLED, device->few_registers || device->type == GPU_SOFTWARE));
    emit_in_tiles(l, p, what, tile);
}

static void emit_vector(lowering *l, const product *p, launch *what, uint32_t tile)
{
    use_kernel(what, "matmul_vector", p->a_transposed, p->b_transposed);
    launch_specialize(l, what);
    what->groups = tile_count(p, tile, tile);
    emit(l, what);
}

static const char *lacks_large_matrix_tiles(const target *t)
{
    if (lacks_matrices(t) || !t->device.few_registers)
        return lacks_matrices(t);
    return t->device.matrix.max_threads >= 512 && t->device.shared_bytes >= 48 * KIB
               ? NULL
               : "512 invocations and 48 KiB of shared memory";
}

// A thread sums up to 128 results, or 32 where registers are few.
static void emit_cooperative(lowering *l, const product *p, launch *what, uint32_t tile)
{
    const gpu_info *device = &l->target->device;
    const bool crowded = tile > 64 && device->few_registers;
    const uint32_t threads = crowded ? 512 : 128;
    const uint32_t depth = crowded ? 64 : 32; // At least two octets of each operand a thread.
    const uint32_t patch = tile * tile / (threads / device->matrix.lanes); // A subgroup's results.
    const uint32_t patch_cols = patch >= 4096 ? 64 : patch >= 1024 ? 32 : 16;
    use_kernel(what, "matmul_cooperative", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(THREADS, threads), NUMBER(DEPTH, depth),
                  MACRO(ROLLED, device->hoists_loads || crowded || device->type == GPU_SOFTWARE),
                  NUMBER(PATCH_ROWS, patch / patch_cols / device->matrix.m),
                  NUMBER(PATCH_COLS, patch_cols / device->matrix.n));
    launch_with_matrices(l, what);
    launch_read_octets(what, 0, true);
    launch_read_octets(what, 1, true);
    emit_in_tiles(l, p, what, tile);
}

// ---- Choosing ----------------------------------------------------------------------------------

const variant matmul_variants[] = {
    {.name = "shuffle",
     .lacks = lacks_narrow_subgroups,
     .detail = &(matmul_kernel){.emit = emit_shuffle, .tile = 0}},
    {.name = "packed",
     .lacks = lacks_fast_addresses,
     .detail = &(matmul_kernel){.emit = emit_packed, .packs = true}},
    {.name = "tiled", .stands_for_sizes = true},
    {.name = "tiled-32", .lacks = NULL, .detail = &(matmul_kernel){.emit = emit_tiled, .tile = 32}},
    {.name = "tiled-64", .lacks = NULL, .detail = &(matmul_kernel){.emit = emit_tiled, .tile = 64}},
    {.name = "tiled-128",
     .lacks = lacks_large_tiles,
     .detail = &(matmul_kernel){.emit = emit_tiled, .tile = 128}},
    {.name = "vector", .lacks = NULL, .detail = &(matmul_kernel){.emit = emit_vector, .tile = 4}},
    {.name = "cooperative", .stands_for_sizes = true},
    {.name = "cooperative-64",
     .lacks = lacks_matrices,
     .detail = &(matmul_kernel){.emit = emit_cooperative, .tile = 64}},
    {.name = "cooperative-128",
     .lacks = lacks_large_matrix_tiles,
     .detail = &(matmul_kernel){.emit = emit_cooperative, .tile = 128}},
    {0},
};

// Enough workgroups for every core to have two, so that one computes while the other waits.
static uint32_t wanted_tiles(const target *t)
{
    enum { GUESSED_CORES = 32 };
    return 2 * (t->device.cores ? t->device.cores : GUESSED_CORES);
}

static uint32_t most_splits(const product *p)
{
    return p->experts ? 1 : MIN(MAX(p->depth / MIN_SPLIT_DEPTH, 1), MAX_SPLITS);
}

// The largest tile that still gives every core a workgroup, and is not mostly empty.
static const variant *size_to_fit(const target *t, const product *p, const variant *kind)
{
    const uint32_t rows = p->experts && !p->a_transposed ? p->rows / p->experts : p->rows;
    const variant *smallest = NULL;
    for (uint32_t tile = 128; tile >= 32; tile /= 2) {
        const variant *sized =
            variant_named(FAMILY_MATMUL, text_format("%s-%u", kind->name, tile).text);
        if (!variant_runs(sized, t))
            continue;
        smallest = sized;
        if (2 * tile_count(p, tile, tile) * most_splits(p) >= wanted_tiles(t) &&
            MIN(rows, p->cols) > tile / 2)
            break;
    }
    return smallest;
}

static const variant *usual_variant(const target *t, const product *p)
{
    const bool few_rows = p->rows <= MAX_VECTOR_ROWS && !p->b_transposed;
    const variant *matrices = variant_named(FAMILY_MATMUL, "cooperative");
    if (!few_rows && prefers_matrices(t) && variant_runs(matrices, t))
        return matrices;
    if (t->device.type == GPU_SOFTWARE)
        return FIRST_THAT_RUNS(t, FAMILY_MATMUL, "packed", "shuffle", "tiled");
    return FIRST_THAT_RUNS(t, FAMILY_MATMUL, few_rows ? "vector" : "tiled", "tiled");
}

choice choose_matmul(lowering *l, const product *p)
{
    const target *t = l->target;
    const label problem = text_format("%ux%ux%u %c%c%s", p->rows, p->cols, p->depth,
                                      p->a_transposed ? 't' : 'n', p->b_transposed ? 't' : 'n',
                                      p->experts ? text_format(" /%u", p->experts).text : "");
    choice chosen = decide(l, FAMILY_MATMUL, problem.text, usual_variant(t, p));
    if (chosen.variant->stands_for_sizes)
        chosen.variant = size_to_fit(t, p, chosen.variant);
    if (p->experts &&
        ((const matmul_kernel *)chosen.variant->detail)->packs) // It has no routed form.
        chosen.variant = FIRST_THAT_RUNS(t, FAMILY_MATMUL, "shuffle", "tiled-64");
    const uint32_t tile = ((const matmul_kernel *)chosen.variant->detail)->tile;
    if (!chosen.splits)
        chosen.splits = tile ? (uint32_t)MIN(MAX(wanted_tiles(t) / tile_count(p, tile, tile), 1),
                                             most_splits(p))
                             : 1;
    record_decision(l, FAMILY_MATMUL, &chosen);
    return chosen;
}
