// The two kernels of the matrix product on matrix units, and the tilings that fit them.
#include "base/numbers.h"
#include "ops/matmul/kernel.h"

// ---- With a matrix to each subgroup ------------------------------------------------------------

enum { MIN_SIDE = 32, MIN_DEPTH = 16 };

// A subgroup's share of the tile.
typedef struct patch {
    uint32_t rows, cols;
} patch;

static patch patch_of(const gpu_matrices *matrix, tiling tiles)
{
    const uint32_t area = tiles.rows * tiles.cols / (tiles.threads / matrix->lanes);
    const uint32_t square = area >= 4096 ? 64 : area >= 1024 ? 32 : 16;
    const uint32_t cols = MAX(MIN(square, tiles.cols), area / tiles.rows);
    return (patch){.rows = area / cols, .cols = cols};
}

// As matmul_cooperative.comp lays them out, in 16 bytes.
static uint32_t staged_octets(uint32_t side, bool transposed, tiling tiles)
{
    return transposed && tiles.turn ? tiles.depth * (side / 8 + 1) : side * (tiles.depth / 8 + 1);
}

static uint32_t shared_bytes(const gpu_matrices *matrix, const product *p, tiling tiles)
{
    const uint32_t stage = staged_octets(tiles.rows, p->a_transposed, tiles) +
                           staged_octets(tiles.cols, p->b_transposed, tiles);
    const uint32_t results =
        tiles.threads / matrix->lanes * matrix->m * (patch_of(matrix, tiles).cols / 4 + 1);
    return 16 * MAX(tiles.stages * stage, results);
}

static bool is_crowded(const gpu_info *device, tiling tiles)
{
    return device->few_registers && tiles.rows * tiles.cols > 64 * 64;
}

const char *lacks_large_matrix_tiles(const target *t)
{
    if (lacks_matrices(t) || !t->device.few_registers)
        return lacks_matrices(t);
    return t->device.matrix.max_threads >= 512 && t->device.shared_bytes >= 48 * KIB
               ? NULL
               : "512 invocations and 48 KiB of shared memory";
}

// A thread sums up to 128 results, or 32 where registers are few.
const char *complete_cooperative(const target *t, const product *p, tiling *tiles)
{
    const gpu_info *device = &t->device;
    const uint32_t area = tiles->rows * tiles->cols;
    if (!tiles->threads)
        tiles->threads = MAX(area / (device->few_registers ? 32 : 128), 128);
    if (!tiles->depth) // At least two octets of each operand for a thread.
        tiles->depth = is_crowded(device, *tiles) && area <= 128 * 128 ? 64 : 32;
    tiles->stages = MAX(tiles->stages, 1);

    if (tiles->rows < MIN_SIDE || tiles->cols < MIN_SIDE || tiles->depth < MIN_DEPTH)
        return "a tile of at least 32 x 32, and a depth of 16";
    if (tiles->threads < device->matrix.lanes || tiles->threads > device->matrix.max_threads)
        return "workgroups of that many threads";
    if (patch_of(&device->matrix, *tiles).rows < device->matrix.m || area / tiles->threads > 256)
        return "a number of threads that suits its tile";
    return shared_bytes(&device->matrix, p, *tiles) > device->shared_bytes ? "more shared memory"
                                                                           : NULL;
}

void emit_cooperative(lowering *l, const product *p, launch *what, tiling tiles)
{
    const gpu_info *device = &l->target->device;
    const patch own = patch_of(&device->matrix, tiles);
    use_matmul_kernel(what, "matmul_cooperative", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(THREADS, tiles.threads), NUMBER(DEPTH, tiles.depth),
                  NUMBER(STAGES, tiles.stages), FLAG(TURNED_BY_LOADS, tiles.turn),
                  MACRO(ROLLED, device->hoists_loads || is_crowded(device, tiles) ||
                                    device->type == GPU_SOFTWARE),
                  NUMBER(PATCH_ROWS, own.rows / device->matrix.m),
                  NUMBER(PATCH_COLS, own.cols / device->matrix.n));
    launch_with_matrices(l, what);
    launch_read_octets(what, 0, true);
    launch_read_octets(what, 1, true);
    emit_in_tiles(l, p, what, tiles);
}

// ---- With one matrix to the whole workgroup ----------------------------------------------------

const char *complete_tensor(const target *t, const product *p, tiling *tiles)
{
    (void)p;
    const gpu_tensors *tensors = &t->device.tensors;
    if (!tiles->threads)
        tiles->threads =
            tiles->rows * tiles->cols >= 128 * 128 ? tensors->max_threads : tensors->min_threads;
    if (!tiles->depth)
        tiles->depth = 64;
    return tensor_misfit(t, *tiles);
}

// An epilogue's input that is as large as the result comes in tiles. The others come an element at
// a time.
static operand_access tile_access(const operand *o, const product *p, const launch *what)
{
    const operand *last = what->operands;
    EACH_OPERAND (each, what)
        last = each;
    const bool is_full = o->window.rows == last->window.rows && o->window.cols == p->cols &&
                         !o->head_width &&
                         o > last - what->epilogue->input_count - what->epilogue->output_count;
    return is_written(o)                       ? WRITE_TILES
           : o < what->operands + 2 || is_full ? READ_TILES
           : o->access == READ_QUADS           ? READ_ELEMENTS
                                               : o->access;
}

void emit_tensor(lowering *l, const product *p, launch *what, tiling tiles)
{
    use_matmul_kernel(what, "matmul_tensor", p->a_transposed, p->b_transposed);
    LAUNCH_DEFINE(what, NUMBER(DEPTH, tiles.depth),
                  FLAG(WHOLE_DEPTHS, !p->experts && p->depth % tiles.depth == 0));
    launch_with_tensors(l, what, tiles.threads);
    EACH_OPERAND (o, what)
        o->access = tile_access(o, p, what);
    emit_in_tiles(l, p, what, tiles);
}
