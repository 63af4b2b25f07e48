// The engines of attention, and which of them suits a device and a shape.
#include "base/numbers.h"
#include "ops/software/software.h"

enum { MAX_HEAD = 2048, MAX_UNROLLED_HEAD = 256 };

typedef struct engine {
    const char *names[STAGE_COUNT]; // Of its kernels.
    attention_tiles (*configure)(const lowering *l, const attention *a, stage s, launch *what);
} engine;

const char *common_template(stage s)
{
    static const char *const stems[] = {"attention", "attention_dq", "attention_dkv"};
    return stems[s];
}

static attention_tiles configure_tiled(const lowering *l, const attention *a, stage s, launch *what)
{
    enum { TEAMS = 16, THREADS = 128 };
    const gpu_info *device = &l->target->device;
    // As many sums as leave a GPU's registers unspilled.
    const uint32_t summed = s == KEYS ? 2 * head_width(a) : head_width(a);
    const uint32_t most = (s == QUERIES ? 96U : 128U) / (device->few_registers ? 2 : 1);
    const uint32_t usual = summed <= most && !device->few_registers ? 4
                           : summed <= 2 * most                     ? 2
                                                                    : 1;
    const uint32_t rows = what->method.tiles.rows ? what->method.tiles.rows / TEAMS : usual;
    if (rows == 0 || rows > 4)
        return (attention_tiles){.lack = "tiles of 16, 32 or 64 rows"};
    const bool wide = s == FORWARD && head_width(a) <= 96 && a->length > 128 &&
                      device->shared_bytes >= 32 * KIB && !device->few_registers;
    what->shader.stem = common_template(s);
    what->shader.engine = "#include \"attention_tiled.glsl\"\n";
    LAUNCH_DEFINE(what, NUMBER(ROWS, rows), NUMBER(COLS, wide ? 8 : 4),
                  MACRO(CROWDED, device->few_registers && summed > 256));
    launch_specialize(l, what);
    return (attention_tiles){.own_rows = TEAMS * rows, .splits = 1, .edge_rows = THREADS};
}

#define KERNELS(engine)                                                                            \
    {                                                                                              \
        "attention_" engine, "attention_dq_" engine, "attention_dkv_" engine                       \
    }

const variant attention_variants[] = {
    {"shuffle", lacks_narrow_subgroups, &(engine){KERNELS("shuffle"), configure_shuffle}},
    {"tiled", NULL, &(engine){KERNELS("tiled"), configure_tiled}, .numbers = "rows"},
    {"cooperative", lacks_matrices, &(engine){KERNELS("cooperative"), configure_cooperative},
     .numbers = "rows|cols|threads|splits|turn|registers"},
    {"tensor", lacks_tensors, &(engine){KERNELS("tensor"), configure_tensor},
     .numbers = "rows|cols|threads|splits"},
    {0},
};

static const char *misfit(const lowering *l, method m, const void *detail)
{
    const attention_stage *kernel = detail;
    const engine *e = m.variant->detail;
    return e->configure(l, kernel->a, kernel->s, &(launch){.method = m}).lack;
}

static bool suits_matrices(const lowering *l, const attention *a)
{
    bool suits = prefers_matrices(l->target);
    for (stage s = FORWARD; suits && s < STAGE_COUNT; s++)
        suits = !configure_cooperative(l, a, s, &(launch){0}).lack;
    return suits;
}

static const variant *usual_variant(const lowering *l, const attention *a)
{
    const target *t = l->target;
    const char *plain =
        t->device.type == GPU_SOFTWARE && head_width(a) <= MAX_UNROLLED_HEAD ? "shuffle" : "tiled";
    return FIRST_THAT_RUNS(t, CHOICE_ATTENTION, suits_matrices(l, a) ? "cooperative" : plain, plain,
                           "tiled");
}

attention_tiles configure_attention(lowering *l, const attention *a, stage s, launch *what)
{
    if (head_width(a) > MAX_HEAD)
        graph_fail(l->graph, "heads of %u channels are wider than the %d that attention runs",
                   head_width(a), MAX_HEAD);
    const uint32_t tokens = MAX(a->length, a->keys);
    const uint64_t reach =
        a->rule.window && !a->rule.sink_tokens ? MIN(tokens, 2ULL * a->rule.window + 128) : tokens;
    require_short_loop(l, reach * (a->heads / a->kv_heads) * DIV_UP(head_width(a), 32),
                       text_format("attend over %u tokens; use a shorter context", tokens).text);

    const label sizes = text_format("%ux%ux%u %u/%ux%u %s", a->batch, a->length, a->keys, a->heads,
                                    a->kv_heads, head_width(a), choice_name("y|dq|dkv", s).text);
    const choice chosen = decide(l, &(question){.kind = CHOICE_ATTENTION,
                                                .sizes = sizes,
                                                .usual = usual_variant(l, a),
                                                .misfit = misfit,
                                                .detail = &(attention_stage){a, s}});
    record_decision(l, &chosen);
    const engine *e = chosen.method.variant->detail;
    what->shader.name = e->names[s];
    what->method = chosen.method;
    const attention_tiles tiles = e->configure(l, a, s, what);
    LAUNCH_DEFINE(what, NUMBER(SPLITS, tiles.splits));
    return tiles;
}
