// What the kernels of the recurrence share. For each head, with a state S of keys by values:
//
//     S = a[t] S        u[t] = beta[t] v[t], or with the DELTA rule beta[t] (v[t] - k[t] S)
//     S = S + k[t]^T u[t]        y[t] = scale q[t] S
//
// They take a chunk of 16 tokens at a time (Yang et al., "Gated Delta Networks", 2024). With G the
// logarithm of the decay since the chunk began, S0 its first state, and b the diagonal of beta:
//
//     P[i, j] = q[i] . k[j] e^(G[i] - G[j]) for j <= i        M likewise, of k[i] and for j < i
//     N = M (I + b M)^-1        R = V - (K e^G) S0        E = R - N b R        U = b E
//     Y = (Q e^G) S0 + P U        S1 = e^G[last] S0 + (K e^(G[last] - G))^T U
//
// Operands   `pairs` has, for each token and head, its rows of P and any N, then (G, beta), and then if
//            the decay is BY_CHANNEL each channel's G. A state is tiles of 16 keys by 16 values,
//            each stored as one row. A slice is 16 of the values.
// Numerics   no exponent is positive, so any decay is safe. States and decays are fp32.
#include "operands.glsl"

#include "small_tiles.glsl"
#include "step.glsl"

const uint KEY_TILES = (KEY_QUADS + 3) / 4, SLICES = (VALUE_QUADS + 3) / 4;
const uint P_AT = 0, N_AT = 4, GATES_AT = DELTA ? 8 : 4, G_AT = GATES_AT + 1, PAIR_QUADS = G_AT + (BY_CHANNEL ? 4 * KEY_TILES : 0);

// A thread's quads of the state, or of its gradient. They lie in registers unless those are CROWDED.
#ifdef CROWDED
shared vec4 carried_tiles[KEY_TILES][THREADS];
#define CARRIED(tile) carried_tiles[tile][gl_LocalInvocationIndex]
#define EACH_KEY_TILE(tile) [[dont_unroll]] for (uint tile = 0; tile < KEY_TILES; tile++)
#else
vec4 carried_tiles[KEY_TILES];
#define CARRIED(tile) carried_tiles[tile]
#define EACH_KEY_TILE(tile) UNROLLED (uint tile = 0; tile < KEY_TILES; tile++)
#endif

uint sequence, head, chunk, real_tokens;

uint chunk_count() { return div_up(launch.tokens, SIDE); }

// Finds this workgroup's head, and which of that head's `parts` it has. False if it has none.
bool locate(uint parts, out uint part)
{
    clear_sum();
    part = group_index() % parts;
    head = group_index() / parts % launch.heads;
    sequence = group_index() / parts / launch.heads;
    if (sequence >= launch.rows)
        return false;
    real_tokens = min(step.lengths[launch.first_row + sequence] - step.position, launch.tokens);
    return true;
}

// Padding reads as zeros, so it leaves the state as it is.
bool exists() { return chunk * SIDE + ROW < launch.tokens; }
bool is_real() { return chunk * SIDE + ROW < real_tokens; }
uint token_row(uint i) { return sequence * launch.tokens + min(chunk * SIDE + i, launch.tokens - 1); }

#define LOAD(name, owner, quads, tile) \
    mix(vec4(0), name(token_row(ROW), (owner) * quads + min(4 * (tile) + QUAD, quads - 1)), bvec4(is_real() && 4 * (tile) + QUAD < quads))
#define LOAD_KEYS(name, tile) LOAD(name, head / launch.group, KEY_QUADS, tile)
#define LOAD_VALUES(name, slice) LOAD(name, head, VALUE_QUADS, slice)
#define STORE(name, quads, tile, value) \
    if (exists() && 4 * (tile) + QUAD < quads) name(token_row(ROW), head * quads + 4 * (tile) + QUAD, value)

// After its key tiles, a slice has one more for E, or in the backward pass for U's gradient.
uint state_row(uint slice, uint tile)
{
    return (((sequence * chunk_count() + chunk) * launch.heads + head) * SLICES + slice) * (KEY_TILES + 1) + tile;
}

vec4 decay(vec4 logarithm) { return exp(min(logarithm, 0)); }

// The columns of this thread's quad that come before its row, and those up to it.
bvec4 before_row() { return lessThan(4 * QUAD + QUAD_LANES, uvec4(ROW)); }
bvec4 up_to_row() { return lessThanEqual(4 * QUAD + QUAD_LANES, uvec4(ROW)); }

// Tiles that all threads can read. Set them between two barriers.
shared vec4 posted[5][SIDE][5];

// The sum down each column, over the rows from `first` up to but not including `end`.
vec4 sum_of_rows(vec4 value, uint first, uint end)
{
    barrier();
    posted[0][ROW][QUAD] = value;
    barrier();
    vec4 total = vec4(0);
    [[dont_unroll]] for (uint i = first; i < end; i++)
        total += posted[0][i][QUAD];
    return total;
}

#ifndef WRITES_PAIRS
vec4 pair_quad(uint i, uint at) { return pairs(token_row(i), head * PAIR_QUADS + at); }
vec4 pair_tile(uint at) { return mix(vec4(0), pair_quad(ROW, at + QUAD), bvec4(is_real())); }
float own_beta() { return pair_quad(ROW, GATES_AT).y; }

// G at token i, for this thread's channels of a tile of keys.
vec4 log_decay_at(uint i, uint tile) { return BY_CHANNEL ? pair_quad(i, G_AT + 4 * tile + QUAD) : pair_quad(i, GATES_AT).xxxx; }
vec4 decay_from_start(uint tile) { return decay(log_decay_at(ROW, tile)); }
vec4 decay_to_end(uint tile) { return decay(log_decay_at(SIDE - 1, tile) - log_decay_at(ROW, tile)); }

// Over the whole chunk, for this thread's row of a tile of the state.
vec4 state_decay(uint tile)
{
    return decay(BY_CHANNEL ? vec4(pair_quad(SIDE - 1, G_AT + 4 * tile + ROW / 4)[ROW % 4]) : pair_quad(SIDE - 1, GATES_AT).xxxx);
}
#endif
