// What the attention kernels share. None of them stores more of the T x T scores than one tile.
//
// A workgroup owns a run of rows of one head (queries, or keys for their gradients), and passes
// over the other side a tile at a time. SPLITS workgroups may share those rows, each summing some
// of the head's channels.
//
// Operands   q and the output's gradient [batch * tokens, heads * head quads];
//            k and v [batch * keys, heads / group * head quads]
//            stats, a quad for each token and head: the peak score, 1 / the sum of weights, and in
//            the backward pass dy . y
// Numerics   finite for any finite scores and for fully masked tiles; a fixed order of sums
#define ARGUMENTS uint tokens; uint heads; uint group; uint first_tile; uint tiles; float scale; uint salt; uint keys;
#include "operands.glsl"

#include "step.glsl"

const uint Q = 0, K = 1, V = 2, DY = 3;
const float MASKED = -3e38;

uint sequence, head, kv_head, split, own_first, other_first, visible_keys, own_count;
uint position; // Of the first query among the keys, which only decoding moves from 0.
bool causal;

// Rows past the end repeat the last one, and their scores are masked.
uint row_of(uint token) { return sequence * launch.tokens + min(token, launch.tokens - 1); }
uint key_row_of(uint key) { return sequence * launch.keys + min(key, launch.keys - 1); }

bool has_keys(uint operand) { return operand == K || operand == V; }
uint operand_row(uint operand, uint token) { return has_keys(operand) ? key_row_of(token) : row_of(token); }
uint first_quad(uint operand) { return (has_keys(operand) ? kv_head : head) * HEAD_QUADS; }

bool sees(uint query, uint key) { return key < visible_keys && (key <= position + query || !causal); }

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
    visible_keys = step.lengths[launch.first_row + sequence];
    return true;
}

// Tiles that the mask hides whole are skipped.
uint keys_end() { return causal ? min(visible_keys, position + own_first + OWN_TILE) : visible_keys; }
uint queries_start() { return causal ? own_first : 0; }

#define EACH_KEY_TILE for (other_first = 0; other_first < keys_end(); other_first += OTHER_TILE)
#define EACH_QUERY_TILE for (other_first = queries_start(); other_first < launch.tokens; other_first += OTHER_TILE)
