// The kernels of the matrix product, and which of them suits a device and a shape.
#include "base/numbers.h"
#include "ops/matmul.h"
#include "shaders.h"

// A GPU wants about this many workgroups before larger tiles pay. Vulkan does not tell how many
// cores there are; `tfvk tune` measures instead.
enum { ENOUGH_TILES = 96, MIN_SPLIT_DEPTH = 512, MAX_VECTOR_ROWS = 8 };

static uint64_t tile_count(const product *p, uint32_t rows, uint32_t cols)
{
    return (uint64_t)DIV_UP(p->rows, rows) * DIV_UP(p->cols, cols);
}

// ---- For software drivers ----------------------------------------------------------------------

static void emit_shuffle(lowering *l, const product *p, launch *what, uint32_t tile)
{
    const uint32_t lanes = l->target->device.subgroup_size;
    tile = 4 * lanes;
    what->shader = &shader_matmul_shuffle;
    what->constants[2] = lanes;
    // A wider tile fetches less and takes twice as long to compile, which only a large product
    // repays.
    const bool wide =
        lanes <= 8 && p->cols > tile && (uint64_t)p->rows * p->cols * p->depth >= 40 * MIB;
    what->constants[3] = lanes > 8 ? 1 : 2;
    what->constants[4] = wide ? 2 : 1;
    what->full_subgroups = true;
    what->groups = tile_count(p, tile, what->constants[4] * tile);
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
    emit(l, &(launch){
                .shader = &shader_matmul_pack,
                .variant = "packed",
                .constants = {transposed, [2] = lanes,
                              panels, [HALF_CONSTANT] = l->target->precision == PRECISION_F16},
                .operands = {READ_WHOLE(source), READ_WHOLE(source), WRITE_ROWS(packed)},
                .push = {.rows = size, .arguments = {depth}},
                .groups = DIV_UP((uint64_t)rows / 16 * (depths / 4), 128),
            });
    return packed;
}

enum { A_STRIDE = 1, A_ADDRESS = 2, B_ADDRESS = 4, B_STRIDE = 6 }; // Of the arguments.

static void emit_streamed(lowering *l, const product *p, launch *what)
{
    enum { COLS_IN_GROUP = 32 };
    what->shader = &shader_matmul_streamed;
    what->operands[0].address_argument = A_ADDRESS;
    what->operands[1].address_argument = B_ADDRESS;
    what->push.arguments[A_STRIDE] = p->a.stride;
    what->push.arguments[B_STRIDE] = p->b.stride;
    what->groups = DIV_UP(p->cols, COLS_IN_GROUP);
    emit(l, what);
}

static void emit_packed(lowering *l, const product *p, launch *what, uint32_t tile)
{
    enum { TILE_ROWS = 16, FEW_COLS = 128 };
    const uint32_t lanes = l->target->device.subgroup_size;
    tile = 4 * lanes;
    what->constants[2] = lanes;
    what->full_subgroups = true;
    if (p->rows <= MIN(lanes, MAX_VECTOR_ROWS) && p->depth >= tile && !p->a_transposed &&
        !p->b_transposed) {
        emit_streamed(l, p, what);
        return;
    }
    // Packing A costs more than it saves where only a few panels read it.
    const bool packs_a =
        l->target->precision == PRECISION_F16 || (p->a_transposed && p->cols > FEW_COLS);
    const view a = packs_a ? emit_pack(l, p->a, p->a_transposed, false) : p->a;
    const view b = emit_pack(l, p->b, p->b_transposed, true);
    what->shader = &shader_matmul_packed;
    what->operands[0] = (operand){READ_QUADS, a, .address_argument = A_ADDRESS};
    what->operands[1] = (operand){READ_QUADS, b, .address_argument = B_ADDRESS};
    what->push.arguments[A_STRIDE] = a.stride;
    // Packing has dealt with these, so every form shares one pipeline.
    what->constants[0] = p->a_transposed && !packs_a;
    what->constants[1] = what->constants[HALF_CONSTANT] = false;
    what->groups = tile_count(p, TILE_ROWS, tile);
    emit(l, what);
}

// ---- For GPUs ----------------------------------------------------------------------------------

static const char *lacks_large_tiles(const target *t)
{
    return t->device.max_invocations >= 256 && t->device.shared_bytes >= 32 * KIB
               ? NULL
               : "256 invocations and 32 KiB of shared memory";
}

static void emit_tiled(lowering *l, const product *p, launch *what, uint32_t tile)
{
    what->shader =
        l->target->precision == PRECISION_F16 ? &shader_matmul_tiled_half : &shader_matmul_tiled;
    what->constants[2] = 2 * tile;
    what->constants[3] = tile > 32 ? 2 : 1;
    what->constants[4] = tile > 64 ? 2 : 1;
    what->groups = tile_count(p, tile, tile);
    emit(l, what);
}

static void emit_vector(lowering *l, const product *p, launch *what, uint32_t tile)
{
    what->shader = &shader_matmul_vector;
    what->groups = tile_count(p, tile, tile);
    emit(l, what);
}

#ifdef TFVK_COOPERATIVE_MATRIX
static void emit_cooperative(lowering *l, const product *p, launch *what, uint32_t tile)
{
    const gpu_info *device = &l->target->device;
    const uint32_t patch = tile * device->subgroup_size / 2; // A subgroup's results.
    const uint32_t patch_cols = patch >= 1024 ? 32 : 16;
    what->shader = &shader_matmul_cooperative;
    what->constants[2] = 2 * tile;
    what->constants[3] = patch / patch_cols / device->matrix.m;
    what->constants[4] = patch_cols / device->matrix.n;
    what->groups = tile_count(p, tile, tile);
    launch_with_matrices(l, what);
    emit(l, what);
}
#endif

// ---- Choosing ----------------------------------------------------------------------------------

const variant matmul_variants[] = {
    {"shuffle", lacks_narrow_subgroups, &(matmul_kernel){emit_shuffle, 0}},
    {"packed", lacks_fast_addresses, &(matmul_kernel){emit_packed, .packs = true}},
    {"tiled", .stands_for_sizes = true},
    {"tiled-32", NULL, &(matmul_kernel){emit_tiled, 32}},
    {"tiled-64", NULL, &(matmul_kernel){emit_tiled, 64}},
    {"tiled-128", lacks_large_tiles, &(matmul_kernel){emit_tiled, 128}},
    {"vector", NULL, &(matmul_kernel){emit_vector, 4}},
    {"cooperative", lacks_matrices, .stands_for_sizes = true},
#ifdef TFVK_COOPERATIVE_MATRIX
    {"cooperative-64", lacks_matrices, &(matmul_kernel){emit_cooperative, 64}},
    {"cooperative-128", lacks_matrices, &(matmul_kernel){emit_cooperative, 128}},
#endif
    {0},
};

static uint32_t most_splits(const product *p)
{
    return MIN(MAX(p->depth / MIN_SPLIT_DEPTH, 1), MAX_SPLITS);
}

// The largest tile that still gives enough workgroups, and is not mostly empty.
static const variant *size_to_fit(const target *t, const product *p, const variant *kind)
{
    const variant *smallest = NULL;
    for (uint32_t tile = 128; tile >= 32; tile /= 2) {
        const variant *sized =
            variant_named(FAMILY_MATMUL, text_format("%s-%u", kind->name, tile).text);
        if (!variant_runs(sized, t))
            continue;
        smallest = sized;
        if (tile_count(p, tile, tile) * most_splits(p) >= ENOUGH_TILES &&
            MIN(p->rows, p->cols) > tile / 2)
            break;
    }
    return smallest;
}

static const variant *usual_variant(const target *t, const product *p)
{
    if (t->device.type == GPU_SOFTWARE)
        return FIRST_THAT_RUNS(t, FAMILY_MATMUL, "packed", "shuffle", "tiled");
    if (p->rows <= MAX_VECTOR_ROWS && !p->b_transposed)
        return variant_named(FAMILY_MATMUL, "vector");
    return variant_named(FAMILY_MATMUL, prefers_matrices(t) ? "cooperative" : "tiled");
}

choice choose_matmul(lowering *l, const product *p)
{
    const target *t = l->target;
    const label problem = text_format("%ux%ux%u %c%c", p->rows, p->cols, p->depth,
                                      p->a_transposed ? 't' : 'n', p->b_transposed ? 't' : 'n');
    choice chosen = decide(l, FAMILY_MATMUL, problem.text, usual_variant(t, p));
    if (chosen.variant->stands_for_sizes)
        chosen.variant = size_to_fit(t, p, chosen.variant);
    const uint32_t tile = ((const matmul_kernel *)chosen.variant->detail)->tile;
    if (!chosen.splits)
        chosen.splits =
            tile ? (uint32_t)MIN(DIV_UP(ENOUGH_TILES, tile_count(p, tile, tile)), most_splits(p))
                 : 1;
    record_decision(l, FAMILY_MATMUL, &chosen);
    return chosen;
}
