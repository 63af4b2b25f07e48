// What the attention kernels share. None of them stores more of the T x T scores than one tile.
//
// A workgroup owns a run of rows of one head (queries, or keys for their gradients), and passes
// over the other side a tile at a time. SPLITS workgroups may share those rows, each summing some
// of the head's channels.
//
// Operands   q and the output's gradient [batch * tokens, heads * KEY_QUADS or VALUE_QUADS];
//            k and v [batch * keys, heads / group * the same], which may be a RING
//            stats, a quad for each token and head: the row maximum, 1 / the sum of weights, and in
//            the backward pass dy . y, and the gradient of the sink
// Numerics   finite for any finite scores and for fully masked tiles; a fixed order of sums
#include "operands.glsl"

#include "ring.glsl"
#include "step.glsl"

const uint Q = 0, K = 1, V = 2, DY = 3;
const uint HEAD_QUADS = max(KEY_QUADS, VALUE_QUADS);
const float MASKED = -3e38;

uint sequence, head, kv_head, split, own_first, other_first, visible_keys, own_count;
uint position; // Of the first query among the keys, which only decoding moves from 0.
bool causal;

// Rows past the end repeat the last one, and their scores are masked.
uint row_of(uint token) { return sequence * launch.tokens + min(token, launch.tokens - 1); }

uint key_row_of(uint key)
{
    return sequence * launch.keys + (RING ? ring_slot(key, launch.keys, SINK_TOKENS) : min(key, launch.keys - 1));
}

bool has_keys(uint operand) { return operand == K || operand == V; }
uint operand_row(uint operand, uint token) { return has_keys(operand) ? key_row_of(token) : row_of(token); }
uint quads_in(uint operand) { return operand == Q || operand == K ? KEY_QUADS : VALUE_QUADS; }
uint first_quad(uint operand) { return (has_keys(operand) ? kv_head : head) * quads_in(operand); }

#include "attention_scores.glsl"

float kept(uint query, uint key)
{
    const uint in_batch = step.first_row + launch.first_row + sequence;
    const uint row = (in_batch * launch.heads + head) * launch.tokens + query;
    return DROPOUT ? dropout_factor(dropout_row(launch.salt, row), key) : 1;
}

void result(uint sum, uint token, uint quad, vec4 value); // Each kernel has its own.

void result_if_inside(uint sum, uint row, uint quad, vec4 value)
{
#ifdef BACKWARD
    const uint quads = sum == 0 ? KEY_QUADS : VALUE_QUADS;
#else
    const uint quads = VALUE_QUADS;
#endif
    if (own_first + row < own_count && quad < quads)
        result(sum, own_first + row, quad, value);
}

#include "generated/engine"

// Finds this workgroup's rows; false if it has none. Under a causal mask the last queries and
// the first keys have the most work. A GPU should start those first. A software driver gives each
// core one run of workgroups, so there every run should have some of each.
bool locate(bool owns_keys)
{
    const uint heads = owns_keys ? launch.heads / launch.group : launch.heads;
    const uint places = launch.rows * heads;
    const uint index = group_index() / SPLITS;
    if (index >= places * launch.tiles)
        return false;
#ifdef MIXED_TURNS
    const uint turn = index % launch.tiles, place = index / launch.tiles;
#else
    const uint turn = index / places, place = index % places;
#endif
    split = group_index() % SPLITS;
    sequence = place / heads;
    head = owns_keys ? place % heads * launch.group : place % heads;
    kv_head = head / launch.group;
    own_first = (launch.first_tile + (owns_keys ? turn : launch.tiles - 1 - turn)) * OWN_TILE;
    own_count = owns_keys ? launch.keys : launch.tokens;
    position = step.position;
    causal = step.causal != 0;
    visible_keys = step.lengths[launch.first_row + sequence] / POOL;
    return true;
}

// Tiles that the mask or the window hides whole are skipped.
uint window_start() { return WINDOW == 0 ? 0 : max(position + own_first + 1, WINDOW) - WINDOW; }
uint window_end() { return WINDOW == 0 ? ~0u : own_first + OWN_TILE - 1 + WINDOW; }
uint keys_from(uint key) { return key < SINK_TOKENS ? key : max(key, window_start()); }

uint keys_end()
{
    return min(visible_keys, causal ? (position + own_first + OWN_TILE) / POOL : max(window_end(), SINK_TOKENS));
}

uint queries_start() { return causal ? own_first * POOL : own_first < SINK_TOKENS ? 0 : window_start(); }
uint queries_end() { return own_first < SINK_TOKENS ? launch.tokens : min(launch.tokens, window_end()); }

#define EACH_KEY_TILE for (other_first = keys_from(0); other_first < keys_end(); other_first = keys_from(other_first + OTHER_TILE))
#define EACH_QUERY_TILE for (other_first = queries_start(); other_first < queries_end(); other_first += OTHER_TILE)

// 1 / the sum of a row's weights. Under some masks, a token may see no key at all.
float share_of(float total) { return 1 / (WINDOW == 0 && !IRREGULAR ? total : max(total, 1e-30)); }

#ifdef BIAS_GRADIENT
void store_bias_edges()
{
    const uint tile = sequence * div_up(launch.tokens, OWN_TILE) + own_first / OWN_TILE;
    if (split == 0)
        dbias_edges(tile * THREADS + gl_LocalInvocationIndex, head, vec4(bias_edges, 0, 0));
}
#else
void store_bias_edges() {}
#endif

#ifdef SUMS_GRADIENTS
// The sum of the scores' gradients in one of the own side's rows. The last head pads the row.
void store_gradient_sum(uint row, float sum)
{
    if (split > 0 || own_first + row >= own_count)
        return;
    const uint at = sequence * own_count + own_first + row;
    gradient_sums(at, head, sum);
    UNROLLED (uint col = 1; col < 4; col++) // The padding of the row's last quad.
        if (head + 1 == launch.heads && col > head % 4)
            gradient_sums(at, head / 4 * 4 + col, 0);
}
#endif
