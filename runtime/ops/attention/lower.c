// Attention's launches, cut so that each fits its bindings and the bound on work.
#include "base/numbers.h"
#include "ops/attention/kernel.h"
#include "ops/ops.h"

static void emit_in_pieces(lowering *l, const attention *a, launch *what, uint32_t groups_per_tile,
                           uint32_t tiles)
{
    const double limit = launch_flops_limit(l->target);
    const double tile_flops = what->flops / a->batch / tiles;
    const uint32_t most_tiles = (uint32_t)MIN(MAX(limit / tile_flops, 1), tiles);
    const uint32_t most =
        (uint32_t)MIN(MAX(limit / tile_flops / tiles, 1), sequences_that_fit(l, what, a->batch));

    for (uint32_t first = 0; first < a->batch; first += most) {
        for (uint32_t tile = 0; tile < tiles; tile += most_tiles) {
            launch part = *what;
            part.push.first_row = first;
            part.push.rows = MIN(most, a->batch - first);
            const uint32_t count = MIN(most_tiles, tiles - tile);
            LAUNCH_PUSH(&part, PUSH(first_tile, tile), PUSH(tiles, count));
            part.groups = (uint64_t)part.push.rows * groups_per_tile * count;
            part.flops = tile_flops * part.push.rows * count;
            narrow_to_sequences(&part, a->batch, first, part.push.rows);
            emit(l, &part);
        }
    }
}

// A causal mask hides half of the scores, and a window all but a band.
static double flops_of(const attention *a, stage s)
{
    static const double key_products[] = {[FORWARD] = 1, [QUERIES] = 2, [KEYS] = 2};
    static const double value_products[] = {[FORWARD] = 1, [QUERIES] = 1, [KEYS] = 2};
    const double reach = a->rule.window + a->rule.sink_tokens;
    const double hidden = a->rule.window && !a->keys_wrap ? MAX(1 - reach / a->keys, 0) : 0;
    return (key_products[s] * a->d_head + value_products[s] * a->d_value) * a->batch * a->heads *
           a->length * a->keys * (1 - hidden * hidden) * (a->unmasked ? 2 : 1);
}

static operand read_elements(const char *name, const tensor *t)
{
    return (operand){.name = name, .access = READ_ELEMENTS, .window = t->place};
}

static void add_token_extras(const node *n, uint32_t fixed, launch *what)
{
    static const char *const names[] = {
        [KEY_BIAS] = "key_bias", [SEGMENTS] = "segments", [CHOSEN_BLOCKS] = "chosen"};
    const attention *a = n->attributes;
    for (attention_extra each = KEY_BIAS; each <= CHOSEN_BLOCKS; each++)
        if (a->has[each])
            launch_add_operand(what,
                               (operand){.name = names[each],
                                         .access = READ_ELEMENTS,
                                         .window = n->inputs[extra_index(a, each, fixed)]->place,
                                         .by_rows = true});
    LAUNCH_DEFINE(what, MACRO(KEY_BIASED, a->has[KEY_BIAS]), MACRO(SEGMENTED, a->has[SEGMENTS]),
                  NUMBER(POOL, MAX(a->rule.pool, 1)));
    if (a->has[CHOSEN_BLOCKS])
        LAUNCH_DEFINE(what, MACRO(CHOOSES, true), NUMBER(BLOCK, a->rule.block),
                      NUMBER(BLOCKS, n->inputs[extra_index(a, CHOSEN_BLOCKS, fixed)]->place.cols /
                                         a->kv_heads));
}

static launch describe(const lowering *l, const node *n, stage s)
{
    static const char *const inputs[] = {"q", "k", "v", "dy", "stats"};
    static const char *const outputs[][2] = {
        [FORWARD] = {"y", "stats"}, [QUERIES] = {"dq"}, [KEYS] = {"dk", "dv"}};
    const attention *a = n->attributes;
    const score_rule rule = a->rule;
    const uint32_t by_tokens = s == FORWARD ? 3 : 5;
    const bool sinks = s == FORWARD && a->has[SINKS];
    launch what = {
        .constants = {NUMBER(KEY_QUADS, quads_of(a->d_head)),
                      NUMBER(VALUE_QUADS, quads_of(a->d_value)), FLAG(DROPOUT, a->salt != 0),
                      NUMBER(WINDOW, rule.window), NUMBER(SINK_TOKENS, rule.sink_tokens),
                      FLAG(RING, a->keys_wrap), FLAG(CAPPED, rule.cap > 0), FLAG(ALIBI, rule.alibi),
                      MACRO(SINKS, sinks)},
        .arguments = {PUSH(tokens, a->length), PUSH(keys, a->keys), PUSH(heads, a->heads),
                      PUSH(group, a->heads / a->kv_heads), PUSH_FLOAT(scale, a->scale),
                      PUSH(salt, a->salt), PUSH_FLOAT(cap, rule.cap),
                      PUSH_INT(bias_ahead, rule.bias_ahead)},
        .flops = flops_of(a, s),
    };
    for (uint32_t i = 0; i < by_tokens; i++)
        launch_add_operand(&what, READ_ROWS(inputs[i], by_token(n->inputs[i])));
    if (a->has[DISTANCE_BIAS]) {
        LAUNCH_DEFINE(&what, MACRO(BIASED, true),
                      NUMBER(DISTANCES, n->inputs[by_tokens]->place.cols));
        launch_add_operand(&what, read_elements("bias", n->inputs[by_tokens]));
    }
    add_token_extras(n, by_tokens, &what);
    if (sinks)
        launch_add_operand(&what, read_elements("sinks", n->inputs[n->input_count - 1]));
    for (uint32_t i = 0; i < COUNT_OF(outputs[s]) && outputs[s][i]; i++)
        launch_add_operand(&what, WRITE_ROWS(outputs[s][i], by_token(n->outputs[i])));
    if (a->has[KEY_BIAS] && (s == KEYS || (s == QUERIES && !a->has[SINKS]))) {
        LAUNCH_DEFINE(&what, MACRO(SUMS_GRADIENTS, true));
        launch_add_operand(&what, (operand){.name = "gradient_sums",
                                            .access = WRITE_ELEMENTS,
                                            .window = n->outputs[n->output_count - 1]->place,
                                            .by_rows = true});
    }
    launch_add_operand(&what, step_operand(l));
    return what;
}

// The kernel leaves the bias's gradient for each query and each tile, and those are summed.
static void emit_with_bias_gradient(lowering *l, const node *n, launch *what, attention_tiles tiles)
{
    const attention *a = n->attributes;
    const uint32_t tile_count = DIV_UP(a->length, tiles.own_rows);
    const bound_epilogue inner = plain_epilogue(n->outputs[1]->place),
                         edges = plain_epilogue(n->outputs[2]->place);
    const bound_epilogue by_query =
        plain_epilogue(scratch(l, a->batch * a->length, inner.outputs[0].cols));
    const view by_thread = scratch(l, a->batch * tile_count * tiles.edge_rows, 4 * a->heads);
    emit_with_epilogue(l, &(launch){.shader.name = "map"}, &by_query); // Zeros.

    LAUNCH_DEFINE(what, MACRO(BIAS_GRADIENT, true));
    launch_add_operand(what, (operand){.name = "dbias",
                                       .access = WRITE_ELEMENTS,
                                       .window = by_query.outputs[0],
                                       .by_rows = true});
    launch_add_operand(what, WRITE_ROWS("dbias_edges", by_thread));
    emit_in_pieces(l, a, what, a->heads * tiles.splits, tile_count);
    emit_sum_of_parts(l, by_query.outputs[0], by_query.outputs[0].rows, 1, &inner);
    emit_sum_of_parts(l, by_thread, by_thread.rows, 1, &edges);
}

static void emit_stage(lowering *l, const node *n, stage s)
{
    const attention *a = n->attributes;
    launch what = describe(l, n, s);
    const attention_tiles tiles = configure_attention(l, a, s, &what);
    if (s == QUERIES && a->has[DISTANCE_BIAS])
        emit_with_bias_gradient(l, n, &what, tiles);
    else
        emit_in_pieces(l, a, &what, (s == KEYS ? a->kv_heads : a->heads) * tiles.splits,
                       DIV_UP(s == KEYS ? a->keys : a->length, tiles.own_rows));
}

void lower_attention(lowering *l, const node *n)
{
    emit_stage(l, n, FORWARD);
}

void lower_attention_queries(lowering *l, const node *n)
{
    emit_stage(l, n, QUERIES);
}

void lower_attention_keys(lowering *l, const node *n)
{
    emit_stage(l, n, KEYS);
}

void lower_attention_stats(lowering *l, const node *n)
{
    const attention *a = n->attributes;
    launch what = {
        .shader.name = "attention_stats",
        .constants = {MACRO(SINKS, a->has[SINKS])},
        .operands = {READ_ROWS("y", by_token(n->inputs[0])),
                     READ_ROWS("dy", by_token(n->inputs[1])),
                     READ_ROWS("stats", n->inputs[2]->place),
                     WRITE_ROWS("all_stats", n->outputs[0]->place)},
        .arguments = {PUSH(head_quads, quads_of(a->d_value))},
    };
    if (a->has[SINKS])
        launch_add_operand(&what, read_elements("sinks", n->inputs[3]));
    emit_per_quad(l, &what, n->outputs[0]->place);
}
