// Fitting attention on matrix units into a device's registers and shared memory.
// shaders/include/attention_cooperative.glsl is the kernels' side.
#include "base/numbers.h"
#include "lower/attention.h"

enum { MAX_HEAD = 128, STRIP = 32, STRIP_PITCH = STRIP / 2 + 4 };

typedef struct tiling {
    uint32_t subgroups, row_tiles, other_rows, splits, held;
    bool prefetch;
} tiling;

static uint32_t dots_of(stage s)
{
    return s == FORWARD ? 1 : 2;
}

static uint32_t sums_of(stage s)
{
    return s == KEYS ? 2 : 1;
}

static uint32_t own_rows(const gpu_matrices *matrix, const tiling *t)
{
    return t->subgroups * t->row_tiles * matrix->m;
}

static uint32_t padded_head(const attention *a, const tiling *t)
{
    return ROUND_UP(head_width(a), 16 * t->splits);
}

static uint32_t shared_bytes(const gpu_matrices *matrix, const attention *a, stage s,
                             const tiling *t)
{
    const uint32_t own = own_rows(matrix, t), channels = padded_head(a, t);
    const uint32_t head_pitch = channels / 8 + 1, other_pitch = t->other_rows / 8 + 1;
    const uint32_t staying = (dots_of(s) - t->held) * own * head_pitch;
    const uint32_t in_loop =
        dots_of(s) * t->other_rows * head_pitch + sums_of(s) * channels / t->splits * other_pitch;
    const uint32_t words =
        sums_of(s) * own * STRIP_PITCH + own + matrix->n + 2 * MAX(own, t->other_rows);
    return 16 * (staying + MAX(in_loop, t->held ? own * head_pitch : 0)) + 4 * words;
}

// These two are the largest that the vendors' compilers take without spilling, at heads of 64, 96
// and 128. Dropout needs a few registers more.
static tiling with_few_registers(const attention *a, stage s)
{
    const uint32_t channels = s == QUERIES ? 64 : s == KEYS && a->salt ? 16 : 32;
    return (tiling){.subgroups = 8,
                    .row_tiles = 1,
                    .other_rows = STRIP,
                    .splits = DIV_UP(head_width(a), channels)};
}

static tiling with_many_registers(const attention *a, stage s)
{
    const bool wide = head_width(a) > 64;
    tiling t = {.subgroups = 4,
                .row_tiles = 1,
                .other_rows = STRIP,
                .splits = 1,
                .held = wide ? 1 : dots_of(s),
                .prefetch = true};
    if (s == KEYS && head_width(a) > (a->salt ? 64 : 96))
        t.splits = 2;
    if (s == FORWARD && a->length > 64) {
        t.other_rows = 2 * STRIP;
        t.subgroups = wide ? 8 : 4;
        t.row_tiles = wide ? 1 : 2;
    }
    return t;
}

// A software driver spills anyway, and splitting would only repeat work.
static tiling preferred_tiling(const gpu_info *device, const attention *a, stage s)
{
    if (device->type == GPU_SOFTWARE)
        return (tiling){.subgroups = 4, .row_tiles = 1, .other_rows = STRIP, .splits = 1};
    return (device->few_registers ? with_few_registers : with_many_registers)(a, s);
}

// False if it cannot take less shared memory.
static bool shrink(const gpu_info *device, stage s, tiling *t)
{
    if (t->held < dots_of(s) && !device->few_registers)
        t->held++;
    else if (t->other_rows > STRIP)
        t->other_rows = STRIP;
    else if (t->subgroups > 1)
        t->subgroups /= 2;
    else
        return false;
    return true;
}

attention_tiles configure_cooperative(const lowering *l, const attention *a, stage s, launch *what)
{
    const gpu_info *device = &l->target->device;
    if (head_width(a) > MAX_HEAD)
        return (attention_tiles){0};
    tiling t = preferred_tiling(device, a, s);
    while (shared_bytes(&device->matrix, a, s, &t) > device->shared_bytes)
        if (!shrink(device, s, &t))
            return (attention_tiles){0};
    LAUNCH_DEFINE(what, NUMBER(THREADS, t.subgroups * device->matrix.lanes),
                  NUMBER(ROW_TILES, t.row_tiles), NUMBER(OWN_TILE, own_rows(&device->matrix, &t)),
                  NUMBER(OTHER_TILE, t.other_rows), NUMBER(HEAD_OCTETS, padded_head(a, &t) / 8),
                  NUMBER(HELD, t.held), FLAG(PREFETCH, t.prefetch),
                  MACRO(ROLLED, device->type == GPU_SOFTWARE));
    launch_with_matrices(l, what);
    launch_specialize(l, what);
    for (uint32_t i = 0; i < 2 + dots_of(s); i++)
        launch_read_octets(what, i, quads_of(i < 2 ? a->d_head : a->d_value) % 2 == 0);
    return (attention_tiles){.own_rows = own_rows(&device->matrix, &t),
                             .splits = t.splits,
                             .threads = t.subgroups * device->matrix.lanes};
}
