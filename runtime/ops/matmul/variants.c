// The kernels of the matrix product, and which of them suits a device and a shape.
#include "base/numbers.h"
#include "ops/ops.h"
#include "ops/software/software.h"

enum { MIN_SPLIT_DEPTH = 512, MAX_USUAL_SPLITS = 8 };

uint64_t matmul_tile_count(const product *p, uint32_t rows, uint32_t cols)
{
    const uint64_t down = !p->experts       ? DIV_UP(p->rows, rows)
                          : p->a_transposed ? (uint64_t)p->experts * DIV_UP(p->rows, rows)
                                            : p->rows / rows + p->experts;
    return down * DIV_UP(p->cols, cols);
}

void use_matmul_kernel(launch *what, const char *name, bool a_transposed, bool b_transposed)
{
    what->shader.name = name;
    LAUNCH_DEFINE(what, FLAG(A_TRANSPOSED, a_transposed), FLAG(B_TRANSPOSED, b_transposed));
}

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

void emit_in_tiles(lowering *l, const product *p, launch *what, tiling tiles)
{
    launch_specialize(l, what);
    const bool whole = what->constant_strides && !p->experts && p->rows % tiles.rows == 0 &&
                       p->cols % tiles.cols == 0;
    LAUNCH_DEFINE(what, NUMBER(TILE_ROWS, tiles.rows), NUMBER(TILE_COLS, tiles.cols),
                  MACRO(WHOLE_TILES, whole));
    what->groups = matmul_tile_count(p, tiles.rows, tiles.cols);
    emit(l, what);
}

static void emit_tiled(lowering *l, const product *p, launch *what, tiling tiles)
{
    const gpu_info *device = &l->target->device;
    const uint32_t row_quads = tiles.rows > 32 ? 2 : 1,
                   col_quads = tiles.cols > 64 && !device->few_registers ? 2 : 1;
    use_matmul_kernel(what, "matmul_tiled", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(ROW_QUADS, row_quads), NUMBER(COL_QUADS, col_quads),
                  MACRO(ROLLED, device->few_registers || device->type == GPU_SOFTWARE));
    emit_in_tiles(l, p, what, tiles);
}

static void emit_vector(lowering *l, const product *p, launch *what, tiling tiles)
{
    use_matmul_kernel(what, "matmul_vector", p->a_transposed, p->b_transposed);
    launch_specialize(l, what);
    what->groups = matmul_tile_count(p, tiles.rows, tiles.cols);
    emit(l, what);
}

// ---- Choosing ----------------------------------------------------------------------------------

#define KERNEL(...) .detail = (&(matmul_kernel){__VA_ARGS__})
#define TILED(side) .numbers = "band|splits", KERNEL(.emit = emit_tiled, .tile = (side))
#define COOPERATIVE(side)                                                                          \
    .numbers = "rows|cols|depth|threads|stages|band|splits|turn",                                  \
    KERNEL(.emit = emit_cooperative, .tile = (side), .complete = complete_cooperative)

const variant matmul_variants[] = {
    {"shuffle", lacks_narrow_subgroups, KERNEL(.emit = emit_matmul_shuffle)},
    {"packed", lacks_fast_addresses,
     KERNEL(.emit = emit_matmul_packed, .limit = limit_packed_piece)},
    {"tiled", .stands_for_sizes = true, TILED(0)},
    {"tiled-32", TILED(32)},
    {"tiled-64", TILED(64)},
    {"tiled-128", lacks_large_tiles, TILED(128)},
    {"vector", .numbers = "splits", KERNEL(.emit = emit_vector, .tile = 4)},
    {"cooperative", .stands_for_sizes = true, COOPERATIVE(128)},
    {"cooperative-64", lacks_matrices, COOPERATIVE(64)},
    {"cooperative-128", lacks_large_matrix_tiles, COOPERATIVE(128)},
    {"tensor", lacks_tensors, .numbers = "rows|cols|depth|threads|band|splits",
     KERNEL(.emit = emit_tensor, .tile = 128, .complete = complete_tensor)},
    {0},
};

static const matmul_kernel *kernel_of(method m)
{
    return m.variant->detail;
}

// Enough workgroups for every core to have two, so that one computes while the other waits.
static uint32_t wanted_tiles(const target *t)
{
    enum { GUESSED_CORES = 32 };
    return 2 * (t->device.cores ? t->device.cores : GUESSED_CORES);
}

static uint32_t most_splits(const product *p)
{
    return p->experts ? 1 : MIN(MAX(p->depth / MIN_SPLIT_DEPTH, 1), MAX_USUAL_SPLITS);
}

// The largest tile that still gives every core a workgroup, and is not mostly empty.
static const variant *size_to_fit(const target *t, const product *p, const variant *kind)
{
    const uint32_t rows = p->experts && !p->a_transposed ? p->rows / p->experts : p->rows;
    const variant *smallest = NULL;
    for (uint32_t tile = 128; tile >= 32; tile /= 2) {
        const variant *sized =
            variant_named(CHOICE_MATMUL, text_format("%s-%u", kind->name, tile).text);
        if (!variant_runs(sized, t))
            continue;
        smallest = sized;
        if (2 * matmul_tile_count(p, tile, tile) * p->batch * most_splits(p) >= wanted_tiles(t) &&
            MIN(rows, p->cols) > tile / 2)
            break;
    }
    return smallest;
}

static const variant *usual_variant(const target *t, const product *p)
{
    const bool few_rows = p->rows <= MAX_VECTOR_ROWS && !p->b_transposed;
    const variant *matrices = variant_named(CHOICE_MATMUL, "cooperative");
    if (!few_rows && prefers_matrices(t) && variant_runs(matrices, t))
        return matrices;
    if (t->device.type == GPU_SOFTWARE)
        return FIRST_THAT_RUNS(t, CHOICE_MATMUL, "packed", "shuffle", "tiled");
    return FIRST_THAT_RUNS(t, CHOICE_MATMUL, few_rows ? "vector" : "tiled", "tiled");
}

// Sizes a variant that stands for several, unless its tiling does.
static method sized(const target *t, const product *p, method m)
{
    if (m.variant->stands_for_sizes && !m.tiles.rows && !m.tiles.cols)
        m.variant = size_to_fit(t, p, m.variant);
    return m;
}

static const char *complete(const target *t, const product *p, method m, tiling *out)
{
    enum { USUAL_BAND = 8 };
    const matmul_kernel *kernel = kernel_of(m);
    *out = m.tiles;
    out->rows = out->rows ? out->rows : kernel->tile;
    out->cols = out->cols ? out->cols : kernel->tile;
    out->band = out->band ? out->band : USUAL_BAND;
    return kernel->complete ? kernel->complete(t, p, out) : NULL;
}

tiling matmul_tiling(const target *t, const product *p, method m)
{
    tiling tiles;
    complete(t, p, m, &tiles);
    return tiles;
}

static const char *misfit(const lowering *l, method m, const void *p)
{
    return complete(l->target, p, sized(l->target, p, m), &(tiling){0});
}

// A weight's gradient runs beside the activations' gradient, so it need fill only half the device.
static uint32_t usual_splits(const target *t, const product *p, tiling tiles)
{
    const uint32_t wanted = wanted_tiles(t) / (p->a_transposed ? 2 : 1);
    return (uint32_t)MIN(MAX(wanted / (matmul_tile_count(p, tiles.rows, tiles.cols) * p->batch), 1),
                         most_splits(p));
}

// In a batch, every matrix must start on 16 bytes.
static bool suits_tiles(const tensor *t, const product *p)
{
    return has_tiles(t->place) &&
           (p->batch == 1 || !is_narrow(t->place) || t->place.stride % 8 == 0);
}

static bool all_have_tiles(const node *n, const product *p)
{
    bool all = true;
    ARRAY_EACH (t, n->inputs, n->input_count)
        all &= suits_tiles(*t, p);
    ARRAY_EACH (t, n->outputs, n->output_count)
        all &= suits_tiles(*t, p);
    return all;
}

// Another kernel stands in where the chosen one has no form for the product.
static method with_stand_in(const lowering *l, const product *p, method m)
{
    const target *t = l->target;
    if (p->experts && kernel_of(m)->emit == emit_matmul_packed)
        return (method){CHOICE_MATMUL, FIRST_THAT_RUNS(t, CHOICE_MATMUL, "shuffle", "tiled-64")};
    if (kernel_of(m)->emit == emit_tensor && !all_have_tiles(l->node, p))
        return (method){CHOICE_MATMUL, usual_variant(t, p)};
    return m;
}

method choose_matmul(lowering *l, const product *p)
{
    const target *t = l->target;
    const label sizes = text_format("%ux%ux%u %c%c%s", p->rows, p->cols, p->depth,
                                    p->a_transposed ? 't' : 'n', p->b_transposed ? 't' : 'n',
                                    p->experts     ? text_format(" /%u", p->experts).text
                                    : p->batch > 1 ? text_format(" *%u", p->batch).text
                                                   : "");
    choice chosen = decide(l, &(question){.kind = CHOICE_MATMUL,
                                          .sizes = sizes,
                                          .usual = usual_variant(t, p),
                                          .misfit = misfit,
                                          .detail = p});
    method m = sized(t, p, with_stand_in(l, p, chosen.method));
    m.tiles.turn &= p->a_transposed || p->b_transposed;
    if (!kernel_of(m)->tile || p->experts)
        m.tiles.splits = 1;
    else if (!m.tiles.splits)
        m.tiles.splits = usual_splits(t, p, matmul_tiling(t, p, m));
    chosen.method = m;
    record_decision(l, &chosen);
    return m;
}
