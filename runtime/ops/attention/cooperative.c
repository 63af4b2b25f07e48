// Fitting attention on matrix units into a device's registers and shared memory.
// shaders/attention/attention_cooperative.glsl is the kernels' side.
#include "base/numbers.h"
#include "ops/attention/kernel.h"

enum { STRIP = 32, STRIP_PITCH = STRIP / 2 + 4 };

// A head that is too wide to be staged whole passes through shared memory in slices.
enum { MAX_WHOLE_HEAD = 128, MAX_HEAD = 512, SLICE = 64 };

typedef struct layout {
    uint32_t subgroups, row_tiles, other_rows, splits, held;
    bool prefetch, sliced, in_registers, turned;
} layout;

static uint32_t dots_of(stage s)
{
    return s == FORWARD ? 1 : 2;
}

static uint32_t sums_of(stage s)
{
    return s == KEYS ? 2 : 1;
}

static uint32_t own_rows(const gpu_matrices *matrix, const layout *t)
{
    return t->subgroups * t->row_tiles * matrix->m;
}

static uint32_t padded_head(const attention *a, const layout *t)
{
    return ROUND_UP(head_width(a), 16 * t->splits);
}

static uint32_t shared_bytes(const gpu_matrices *matrix, const attention *a, stage s,
                             const layout *t)
{
    const uint32_t own = own_rows(matrix, t), channels = padded_head(a, t);
    const uint32_t head_stride = (t->sliced ? SLICE : channels) / 8 + 1;
    const uint32_t own_tiles = t->sliced ? 1 : dots_of(s) - t->held;
    const uint32_t other_tiles = t->sliced ? 1 : t->turned ? 2 : dots_of(s);
    const uint32_t columns =
        t->turned ? 0 : sums_of(s) * channels / t->splits * (t->other_rows / 8 + 1);
    const uint32_t in_loop = other_tiles * t->other_rows * head_stride + columns;
    const uint32_t weights = (t->in_registers ? 1 : sums_of(s)) * own * STRIP_PITCH;
    const uint32_t words = weights + own + MAX(matrix->m, matrix->n) + 2 * MAX(own, t->other_rows);
    return 16 * (own_tiles * own * head_stride + MAX(in_loop, t->held ? own * head_stride : 0)) +
           4 * words;
}

// These two are the largest that the vendors' compilers take without spilling. Dropout and a
// bias for each key need a few registers more.
static layout with_few_registers(const attention *a, stage s)
{
    const uint32_t channels = s == FORWARD                  ? 32
                              : s == QUERIES                ? (a->has[KEY_BIAS] ? 32 : 64)
                              : a->salt || a->has[KEY_BIAS] ? 16
                                                            : 32;
    return (layout){.subgroups = 8,
                    .row_tiles = 1,
                    .other_rows = STRIP,
                    .splits = DIV_UP(head_width(a), channels)};
}

static layout with_many_registers(const attention *a, stage s)
{
    const bool wide = head_width(a) > 64;
    layout t = {.subgroups = 4, .row_tiles = 1, .other_rows = STRIP, .splits = 1};
    if (head_width(a) > MAX_WHOLE_HEAD) {
        t.splits = DIV_UP(sums_of(s) * head_width(a), 256);
        return t;
    }
    t.held = wide ? 1 : dots_of(s);
    t.prefetch = true;
    if (s == KEYS && head_width(a) > (a->salt ? 64 : 96))
        t.splits = 2;
    if (s == FORWARD && a->length > 64) {
        t.other_rows = 2 * STRIP;
        const bool tests_each_score =
            a->has[SEGMENTS] || a->has[CHOSEN_BLOCKS] || a->rule.pool || a->rule.window;
        t.row_tiles = wide || a->rule.alibi || tests_each_score ? 1 : 2;
        t.subgroups = 8 / t.row_tiles;
    }
    return t;
}

// A software driver spills anyway, and splitting would only repeat work.
static layout preferred_layout(const gpu_info *device, const attention *a, stage s)
{
    layout t = {.subgroups = 4, .row_tiles = 1, .other_rows = STRIP, .splits = 1};
    if (device->type != GPU_SOFTWARE)
        t = (device->few_registers ? with_few_registers : with_many_registers)(a, s);
    t.sliced = head_width(a) > MAX_WHOLE_HEAD;
    return t;
}

// With rows and no threads, each subgroup takes one row of matrices.
static const char *apply_tiling(const gpu_matrices *matrix, tiling wanted, layout *t)
{
    if (wanted.rows || wanted.threads) {
        t->subgroups = wanted.threads ? wanted.threads / matrix->lanes : wanted.rows / matrix->m;
        t->row_tiles = wanted.rows && t->subgroups ? wanted.rows / matrix->m / t->subgroups : 1;
    }
    t->other_rows = wanted.cols ? wanted.cols : t->other_rows;
    t->splits = wanted.splits ? wanted.splits : t->splits;
    t->in_registers = wanted.registers;
    t->turned = wanted.turn;
    if (!t->subgroups || own_rows(matrix, t) < matrix->n ||
        t->subgroups * matrix->lanes > matrix->max_threads)
        return "a number of threads that suits its rows";
    if (t->other_rows < STRIP || (t->sliced && (t->other_rows > STRIP || t->turned)))
        return "at least 32 cols; and at heads over 128, no more, and no turn";
    if (t->in_registers && matrix->n != matrix->k)
        return "matrices whose sums and operands lie alike";
    return t->turned && !t->in_registers ? "registers=1 with its turn" : NULL;
}

// False if it cannot take less shared memory, short of changing what was asked for.
static bool shrink(const gpu_info *device, stage s, tiling wanted, layout *t)
{
    if (t->held < dots_of(s) && !device->few_registers && !t->sliced)
        t->held++;
    else if (t->other_rows > STRIP && !wanted.cols)
        t->other_rows = STRIP;
    else if (t->subgroups > 2 && !wanted.rows && !wanted.threads)
        t->subgroups /= 2;
    else
        return false;
    return true;
}

attention_tiles configure_cooperative(const lowering *l, const attention *a, stage s, launch *what)
{
    const gpu_info *device = &l->target->device;
    const tiling wanted = what->method.tiles;
    layout t = preferred_layout(device, a, s);
    const char *lack = head_width(a) > MAX_HEAD ? "heads of at most 512 channels"
                                                : apply_tiling(&device->matrix, wanted, &t);
    while (!lack && shared_bytes(&device->matrix, a, s, &t) > device->shared_bytes)
        lack = shrink(device, s, wanted, &t) ? NULL : "more shared memory";
    if (lack)
        return (attention_tiles){.lack = lack};

    const uint32_t threads = t.subgroups * device->matrix.lanes;
    LAUNCH_DEFINE(what, NUMBER(THREADS, threads), NUMBER(ROW_TILES, t.row_tiles),
                  NUMBER(OWN_TILE, own_rows(&device->matrix, &t)), NUMBER(OTHER_TILE, t.other_rows),
                  NUMBER(HEAD_OCTETS, padded_head(a, &t) / 8), NUMBER(HELD, t.held),
                  FLAG(PREFETCH, t.prefetch), MACRO(SLICED, t.sliced),
                  FLAG(CROWDED, device->few_registers), MACRO(IN_REGISTERS, t.in_registers),
                  FLAG(TURNED_BY_LOADS, t.turned), MACRO(ROLLED, device->type == GPU_SOFTWARE));
    launch_with_matrices(l, what);
    launch_specialize(l, what);
    for (uint32_t i = 0; i < 2 + dots_of(s); i++)
        launch_read_octets(what, i, quads_of(i < 2 ? a->d_head : a->d_value) % 2 == 0);
    return (attention_tiles){
        .own_rows = own_rows(&device->matrix, &t), .splits = t.splits, .edge_rows = threads};
}
