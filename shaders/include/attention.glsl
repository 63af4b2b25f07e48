// What the attention kernels share. None of them stores more of the T x T scores than one tile.
//
// A workgroup owns a run of rows of one head (queries, or keys for their gradients), and passes
// over the other side a tile at a time. An engine, chosen at build time, decides how threads
// share that work, and gives the kernels these:
//
//   OWN_TILE, OTHER_TILE      the rows of each side in a tile
//   ROWS, COLS                the scores that a thread holds, SCORES in all
//   own_row(r), other_row(c)  where they lie in the tile
//   begin(own)                prepares an operand of the own side
//   dot_rows(own, other, scores)   dot products of two operands' rows
//   across_row_max, _sum      combine a value for each row among the threads that share the row
//   clear(sum), rescale(sum, factors)
//   accumulate(sum, weights, other)   adds the weighted rows of an operand to one of two sums
//   store(sum, factors)       hands a sum's rows to the kernel's result()
//
// Operands   q and the output's gradient [batch * tokens, heads * head quads];
//            k and v [batch * keys, heads / group * head quads]
// Numerics   finite for any finite scores and for fully masked tiles; a fixed order of sums
#if defined(ENGINE_SHUFFLE)
#include "lanes.glsl"
#elif defined(ENGINE_COOPERATIVE)
#include "cooperative.glsl"
#endif

#define ARGUMENTS uint tokens; uint heads; uint group; uint first_tile; uint tiles; float scale; uint salt; uint keys;
#include "operands.glsl"

#include "half.glsl"
#include "step.glsl"

layout(constant_id = 0) const uint HEAD_QUADS = 16;
layout(constant_id = 1) const bool DROPOUT = false;

INPUT(0, q)
INPUT(1, k)
INPUT(2, v)
#ifdef BACKWARD
INPUT(3, dy)
INPUT(4, stats) // For each token and head: the peak score, 1 / the sum of weights, and dy . y.
#endif

const uint Q = 0, K = 1, V = 2, DY = 3;
const float MASKED = -3e38;

uint sequence, head, kv_head, own_first, other_first, visible_keys, own_count;
uint position; // Of the first query among the keys, which only decoding moves from 0.
bool causal;

// Rows past the end repeat the last one, and their scores are masked.
uint row_of(uint token) { return sequence * launch.tokens + min(token, launch.tokens - 1); }
uint key_row_of(uint key) { return sequence * launch.keys + min(key, launch.keys - 1); }

// A quad of one token's head; zero past the head's end.
vec4 head_quad(uint operand, uint token, uint quad)
{
    const uint row = operand == K || operand == V ? key_row_of(token) : row_of(token);
    const uint at = (operand == K || operand == V ? kv_head : head) * HEAD_QUADS + min(quad, HEAD_QUADS - 1);
#ifdef BACKWARD
    const vec4 value = operand == DY ? dy(row, at) : operand == Q ? q(row, at) : operand == K ? k(row, at) : v(row, at);
#else
    const vec4 value = operand == Q ? q(row, at) : operand == K ? k(row, at) : v(row, at);
#endif
    return mix(vec4(0), value, bvec4(quad < HEAD_QUADS));
}

bool sees(uint query, uint key) { return key < visible_keys && (key <= position + query || !causal); }

// The weight of a score that is `below_peak` (negative) under the highest of its row.
float weight_of(float below_peak) { return exp(below_peak < -100 ? -100 : below_peak); }

float kept(uint query, uint key)
{
    const uint row = ((launch.first_row + sequence) * launch.heads + head) * launch.tokens + query;
    return DROPOUT ? dropout_factor(dropout_row(launch.salt, row), key) : 1;
}

void result(uint sum, uint token, uint quad, vec4 value); // Each kernel has its own.

void result_if_inside(uint sum, uint row, uint quad, vec4 value)
{
    if (own_first + row < own_count && quad < HEAD_QUADS)
        result(sum, own_first + row, quad, value);
}

#if defined(ENGINE_SHUFFLE)
#include "attention_shuffle.glsl"
#elif defined(ENGINE_COOPERATIVE)
#include "attention_cooperative.glsl"
#else
#include "attention_tiled.glsl"
#endif

// Finds this workgroup's rows; false if it has none. Under a causal mask the last queries and
// the first keys have the most work. A GPU should start those first. A software driver gives each
// core one run of workgroups, so there every run should have some of each.
bool locate(bool owns_keys)
{
    const uint heads = owns_keys ? launch.heads / launch.group : launch.heads;
    const uint places = launch.rows * heads;
    if (group_index() >= places * launch.tiles)
        return false;
#ifdef ENGINE_SHUFFLE
    const uint turn = group_index() % launch.tiles, place = group_index() / launch.tiles;
#else
    const uint turn = group_index() / places, place = group_index() % places;
#endif
    sequence = place / heads;
    head = owns_keys ? place % heads * launch.group : place % heads;
    kv_head = head / launch.group;
    own_first = (launch.first_tile + (owns_keys ? turn : launch.tiles - 1 - turn)) * OWN_TILE;
    own_count = owns_keys ? launch.keys : launch.tokens;
    position = step.position;
    causal = step.causal != 0;
    visible_keys = step.lengths[launch.first_row + sequence];
    return true;
}

// Tiles that the mask hides whole are skipped.
#define EACH_KEY_TILE \
    for (other_first = 0; other_first < (causal ? min(visible_keys, position + own_first + OWN_TILE) : visible_keys); other_first += OTHER_TILE)
#define EACH_QUERY_TILE \
    for (other_first = causal ? own_first : 0; other_first < launch.tokens; other_first += OTHER_TILE)
