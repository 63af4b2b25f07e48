// The engines of attention, and which of them suits a device and a shape.
#include "base/numbers.h"
#include "ops/attention.h"
#include "shaders.h"

enum { MAX_HEAD = 2048, MAX_UNROLLED_HEAD = 256, MAX_LOOP_PASSES = 60000 };

typedef struct tiling {
    uint32_t threads;
    uint32_t rows, cols; // The scores that one thread holds.
    uint32_t own_tile;   // 0 if the engine cannot take the head.
} tiling;

typedef struct engine {
    const shader *shaders[3]; // By stage.
    tiling (*tile)(const gpu_info *device, const attention *a, stage s);
    bool full_subgroups;
} engine;

// The channels that one row sums.
static uint32_t summed(const attention *a, stage s)
{
    return s == KEYS ? 2 * a->d_head : a->d_head;
}

static tiling shuffle_tiling(const gpu_info *device, const attention *a, stage s)
{
    // A head's channels are unrolled, and the time to compile grows faster than the code.
    const uint32_t rows = a->d_head <= 64 ? 2 : 1;
    (void)s;
    return (tiling){device->subgroup_size, rows,
                    a->d_head > 128              ? 1
                    : device->slow_storage_loads ? 2
                                                 : 4,
                    rows * device->subgroup_size};
}

static tiling tiled_tiling(const gpu_info *device, const attention *a, stage s)
{
    // As many sums as leave a GPU's registers unspilled.
    const uint32_t most = s == QUERIES ? 96 : 128;
    const uint32_t rows = summed(a, s) <= most ? 4 : summed(a, s) <= 2 * most ? 2 : 1;
    const uint32_t cols =
        s == FORWARD && a->d_head <= 96 && device->shared_bytes >= 32 * KIB && a->length > 128 ? 8
                                                                                               : 4;
    return (tiling){128, rows, cols, 16 * rows};
}

static tiling cooperative_tiling(const gpu_info *device, const attention *a, stage s)
{
    enum { SUBGROUPS = 4, TEAM = 8, MAX_COOPERATIVE_HEAD = 128 };
    const uint32_t own = SUBGROUPS * device->matrix.m;
    for (uint32_t cols = s == FORWARD && a->length > 128 ? 8 : 4;
         cols >= 4 && a->d_head <= MAX_COOPERATIVE_HEAD; cols /= 2) {
        // The shared arrays of attention_cooperative.glsl.
        const uint32_t other = TEAM * cols;
        const uint32_t needed = MAX(own, other) * (ROUND_UP(a->d_head, 16) + 8) * 2 +
                                own * (other + 8) * (4 + 2) + own * TEAM * 4;
        if (needed <= device->shared_bytes)
            return (tiling){SUBGROUPS * device->subgroup_size,
                            device->matrix.m * TEAM / device->subgroup_size, cols, own};
    }
    return (tiling){0};
}

#define SHADERS(engine)                                                                            \
    {                                                                                              \
        &shader_attention_##engine, &shader_attention_dq_##engine, &shader_attention_dkv_##engine  \
    }

const variant attention_variants[] = {
    {"shuffle", lacks_narrow_subgroups, &(engine){SHADERS(shuffle), shuffle_tiling, true}},
    {"tiled", NULL, &(engine){SHADERS(tiled), tiled_tiling, false}},
#ifdef TFVK_COOPERATIVE_MATRIX
    {"cooperative", lacks_matrices, &(engine){SHADERS(cooperative), cooperative_tiling, true}},
#else
    {"cooperative", lacks_matrices, NULL},
#endif
    {0},
};

static const variant *usual_variant(const target *t, const attention *a, stage s)
{
    if (t->device.type == GPU_SOFTWARE && a->d_head <= MAX_UNROLLED_HEAD)
        return FIRST_THAT_RUNS(t, FAMILY_ATTENTION, "shuffle", "tiled");
    const bool matrices = prefers_matrices(t) && cooperative_tiling(&t->device, a, s).own_tile;
    return variant_named(FAMILY_ATTENTION, matrices ? "cooperative" : "tiled");
}

uint32_t configure_attention(lowering *l, const attention *a, stage s, launch *what)
{
    const gpu_info *device = &l->target->device;
    if (a->d_head > MAX_HEAD)
        graph_fail(l->graph, "heads of %u channels are wider than the %d that attention runs",
                   a->d_head, MAX_HEAD);
    if (device->short_loops &&
        (uint64_t)MAX(a->length, a->keys) * (a->heads / a->kv_heads) * DIV_UP(a->d_head, 32) >
            MAX_LOOP_PASSES)
        graph_fail(l->graph,
                   "this driver cuts long loops short, so it cannot attend over %u tokens; use a "
                   "shorter context",
                   MAX(a->length, a->keys));

    const label problem =
        text_format("%ux%ux%u %u/%ux%u %s", a->batch, a->length, a->keys, a->heads, a->kv_heads,
                    a->d_head, choice_name("y|dq|dkv", s).text);
    const choice chosen = decide(l, FAMILY_ATTENTION, problem.text, usual_variant(l->target, a, s));
    record_decision(l, FAMILY_ATTENTION, &chosen);
    const engine *e = chosen.variant->detail;
    const tiling tile = e->tile(device, a, s);
    if (!tile.own_tile)
        graph_fail(l->graph, "attention=%s cannot take heads of %u channels on %s",
                   chosen.variant->name, a->d_head, device->name);

    const uint32_t constants[] = {quads_of(a->d_head), a->salt != 0, tile.threads, tile.rows,
                                  tile.cols};
    memcpy(what->constants, constants, sizeof constants);
    what->constants[HALF_CONSTANT] = l->target->precision == PRECISION_F16;
    if (chosen.variant->lacks == lacks_matrices)
        launch_with_matrices(l, what);
    what->shader = e->shaders[s];
    what->variant = chosen.variant->name;
    what->full_subgroups = e->full_subgroups;
    return MAX(tile.own_tile, 1);
}
