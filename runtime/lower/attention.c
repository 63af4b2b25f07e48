// Attention's launches, cut so that each fits its bindings and the bound on work.
#include "lower/attention.h"
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

// An operand with one row to a token. Heads that are not whole quads come as rows of their own.
static view by_token(const tensor *t)
{
    const uint32_t tokens = t->shape.dims[0] * t->shape.dims[1];
    const uint32_t rows_each = t->place.rows / tokens;
    if (rows_each == 1)
        return t->place;
    const uint32_t width = rows_each * t->place.stride;
    return (view){.root = t->place.root,
                  .offset = t->place.offset,
                  .rows = tokens,
                  .cols = width,
                  .stride = width,
                  .format = t->place.format};
}

static void emit_in_pieces(lowering *l, const attention *a, launch *what, uint32_t groups_per_tile,
                           uint32_t tiles)
{
    const double limit = launch_flops_limit(l->target);
    const double tile_flops = what->flops / a->batch / tiles;
    const uint32_t most_tiles = (uint32_t)MIN(MAX(limit / tile_flops, 1), tiles);
    uint32_t most = (uint32_t)MIN(MAX(limit / tile_flops / tiles, 1), a->batch);
    EACH_OPERAND (o, what)
        if (o->by_rows)
            most = MIN(most, MAX(rows_that_fit(l, o->window) / (o->window.rows / a->batch), 1));

    for (uint32_t first = 0; first < a->batch; first += most) {
        for (uint32_t tile = 0; tile < tiles; tile += most_tiles) {
            launch part = *what;
            part.push.first_row = first;
            part.push.rows = MIN(most, a->batch - first);
            part.push.arguments[3] = tile;
            part.push.arguments[4] = MIN(most_tiles, tiles - tile);
            part.groups = (uint64_t)part.push.rows * groups_per_tile * part.push.arguments[4];
            part.flops = tile_flops * part.push.rows * part.push.arguments[4];
            EACH_OPERAND (o, &part)
                if (o->by_rows)
                    o->window = view_rows(o->window, first * (o->window.rows / a->batch),
                                          part.push.rows * (o->window.rows / a->batch));
            emit(l, &part);
        }
    }
}

static void emit_stage(lowering *l, const node *n, stage s)
{
    static const char *const inputs[] = {"q", "k", "v", "dy", "stats"};
    static const char *const outputs[][2] = {
        [FORWARD] = {"y", "stats"}, [QUERIES] = {"dq"}, [KEYS] = {"dk", "dv"}};
    static const double products[] = {[FORWARD] = 2, [QUERIES] = 3, [KEYS] = 4};
    const attention *a = n->attributes;
    launch what = {
        .constants = {NUMBER(HEAD_QUADS, quads_of(a->d_head)), FLAG(DROPOUT, a->salt != 0)},
        .push.arguments = {a->length, a->heads, a->heads / a->kv_heads, [5] = float_bits(a->scale),
                           a->salt, a->keys},
        // A causal mask hides half of the scores.
        .flops = products[s] * a->batch * a->heads * a->length * a->keys * a->d_head *
                 (a->unmasked ? 2 : 1),
    };
    for (uint32_t i = 0; i < COUNT_OF(inputs) && n->inputs[i]; i++)
        launch_add_operand(&what, READ_ROWS(inputs[i], by_token(n->inputs[i])));
    for (uint32_t i = 0; i < COUNT_OF(outputs[s]) && n->outputs[i]; i++)
        launch_add_operand(&what, WRITE_ROWS(outputs[s][i], by_token(n->outputs[i])));
    launch_add_operand(&what, step_operand(l));
    const attention_tiles tiles = configure_attention(l, a, s, &what);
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
        .operands = {READ_ROWS("y", by_token(n->inputs[0])),
                     READ_ROWS("dy", by_token(n->inputs[1])),
                     READ_ROWS("stats", n->inputs[2]->place),
                     WRITE_ROWS("all_stats", n->outputs[0]->place)},
        .push.arguments = {quads_of(a->d_head)},
    };
    emit_per_quad(l, &what, n->outputs[0]->place);
}
