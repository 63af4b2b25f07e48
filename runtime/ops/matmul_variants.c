// The kernels of the matrix product, and which of them suits a device and a shape.
#include "base/numbers.h"
#include "ops/matmul.h"
#include "shaders.h"

// A GPU wants about this many workgroups before larger tiles pay. Vulkan does not tell how many
// cores there are; `tfvk tune` measures instead.
enum { ENOUGH_TILES = 96, MIN_SPLIT_DEPTH = 512, MAX_SPLITS = 8 };

static uint64_t tile_count(const product *p, uint32_t rows, uint32_t cols)
{
    return (uint64_t)DIV_UP(p->rows, rows) * DIV_UP(p->cols, cols);
}

static void emit_shuffle(lowering *l, const product *p, launch *what, uint32_t tile)
{
    const uint32_t lanes = l->target->device.subgroup_size;
    tile = 4 * lanes;
    what->shader = &shader_matmul_shuffle;
    what->constants[2] = lanes;
    what->constants[3] = lanes > 8 ? 1 : 2; // More unrolling only lengthens the compile.
    what->full_subgroups = true;
    what->groups = tile_count(p, tile, tile);
    emit(l, what);
}

static const char *lacks_large_tiles(const target *t)
{
    const uint32_t needed = t->precision == PRECISION_F16 ? 17 * KIB : 33 * KIB;
    return t->device.max_invocations >= 256 && t->device.shared_bytes >= needed
               ? NULL
               : "256 invocations and 32 KiB of shared memory";
}

static uint32_t fitting_tile(const product *p, bool large)
{
    const uint32_t splits = MIN(MAX(p->depth / MIN_SPLIT_DEPTH, 1), MAX_SPLITS);
    uint32_t tile = large ? 128 : 64;
    while (tile > 32 &&
           (tile_count(p, tile, tile) * splits < ENOUGH_TILES || MIN(p->rows, p->cols) <= tile / 2))
        tile /= 2;
    return tile;
}

static void emit_tiled(lowering *l, const product *p, launch *what, uint32_t tile)
{
    what->shader = &shader_matmul_tiled;
    what->constants[2] = 2 * tile;
    what->constants[3] = tile > 32 ? 2 : 1;
    what->constants[4] = tile > 64 ? 2 : 1;
    what->groups = tile_count(p, tile, tile);
    emit(l, what);
}

const variant matmul_variants[] = {
    {"shuffle", lacks_narrow_subgroups, &(matmul_kernel){emit_shuffle, 0}},
    {"tiled", NULL, &(matmul_kernel){emit_tiled, 0}},
    {"tiled-32", NULL, &(matmul_kernel){emit_tiled, 32}},
    {"tiled-64", NULL, &(matmul_kernel){emit_tiled, 64}},
    {"tiled-128", lacks_large_tiles, &(matmul_kernel){emit_tiled, 128}},
    {0},
};

matmul_choice choose_matmul(const target *t, const product *p)
{
    static const char *const for_software[] = {"shuffle", "tiled", NULL};
    const bool software = t->device.type == GPU_SOFTWARE;
    const variant *chosen = target_choose(t, FAMILY_MATMUL, for_software + !software);
    if (chosen == variant_named(FAMILY_MATMUL, "tiled"))
        chosen = variant_named(
            FAMILY_MATMUL, text_format("tiled-%u", fitting_tile(p, !lacks_large_tiles(t))).text);

    const uint32_t tile = ((const matmul_kernel *)chosen->detail)->tile;
    const uint64_t wanted = tile ? DIV_UP(ENOUGH_TILES, tile_count(p, tile, tile)) : 1;
    return (matmul_choice){
        chosen, (uint32_t)MAX(MIN(MIN(wanted, MAX_SPLITS), p->depth / MIN_SPLIT_DEPTH), 1)};
}
