// Tiling attention on workgroup matrices. shaders/attention/attention_tensor.glsl is the kernels'
// side.
#include "base/numbers.h"
#include "ops/attention/kernel.h"

enum { MAX_HEAD = 512 };

// Two sums of 64 rows and 64 channels take 64 registers in each of 128 threads.
static tiling complete(const gpu_tensors *tensors, const attention *a, stage s, tiling tiles)
{
    tiles.rows = tiles.rows ? tiles.rows : 64;
    if (!tiles.cols)
        tiles.cols = s != FORWARD && head_width(a) > 64 ? 32 : 64;
    if (!tiles.threads)
        tiles.threads = tiles.rows > 64 ? tensors->max_threads : tensors->min_threads;
    if (!tiles.splits)
        tiles.splits = DIV_UP(head_width(a), s == KEYS && head_width(a) > 128 ? 64 : 128);
    return tiles;
}

static bool is_read_in_tiles(const operand *o)
{
    return is_choice(o->name, "q|k|v|dy");
}

static bool is_written_in_tiles(const operand *o)
{
    return is_choice(o->name, "y|dq|dk|dv");
}

attention_tiles configure_tensor(const lowering *l, const attention *a, stage s, launch *what)
{
    const gpu_tensors *tensors = &l->target->device.tensors;
    const tiling tiles = complete(tensors, a, s, what->method.tiles);
    const char *lack = head_width(a) > MAX_HEAD ? "heads of at most 512 channels"
                                                : tensor_misfit(l->target, tiles);
    if (lack)
        return (attention_tiles){.lack = lack};

    const uint32_t tokens = MAX(tiles.rows, tiles.cols), channels = tensors->grain * tiles.splits;
    const bool whole = a->length == a->keys && a->length % tokens == 0 && !a->keys_wrap &&
                       a->d_head % channels == 0 && a->d_value % channels == 0;
    LAUNCH_DEFINE(what, NUMBER(OWN_TILE, tiles.rows), NUMBER(OTHER_TILE, tiles.cols),
                  NUMBER(GRAIN, tensors->grain), FLAG(WHOLE_TILES, whole));
    launch_with_tensors(l, what, tiles.threads);
    EACH_OPERAND (o, what)
        o->access = is_read_in_tiles(o)      ? READ_TILES
                    : is_written_in_tiles(o) ? WRITE_TILES
                                             : o->access;
    return (attention_tiles){
        .own_rows = tiles.rows, .splits = tiles.splits, .edge_rows = tiles.rows};
}
