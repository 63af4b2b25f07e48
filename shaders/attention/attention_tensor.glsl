// What the attention kernels on VK_NV_cooperative_matrix2 share. See tiles.glsl and attention.glsl.
// Scores are a matrix of the own side's rows by the other's, and the options are applied to each of
// its elements. The kernel defines whether it OWNS_KEYS.
#define IN_TILES
#include "attention.glsl"

const float LOG2_E = 1.4426950408889634;
const uint EDGES = WHOLE_TILES ? WHOLE : CLAMPED;

// A head's channels, and those of them that one workgroup sums, in whole matrices.
#define PADDED(channels) (((channels) + GRAIN - 1) / GRAIN * GRAIN)
const uint KEY_WIDTH = PADDED(4 * KEY_QUADS), KEY_SHARE = PADDED((4 * KEY_QUADS + SPLITS - 1) / SPLITS);
const uint VALUE_WIDTH = PADDED(4 * VALUE_QUADS), VALUE_SHARE = PADDED((4 * VALUE_QUADS + SPLITS - 1) / SPLITS);

#define Scores Sums(OWN_TILE, OTHER_TILE)
#define Weights Left(OWN_TILE, OTHER_TILE)

// ---- Tiles of one head ----

uint rows_in(uint operand) { return has_keys(operand) ? launch.keys : launch.tokens; }
uvec2 head_corner(uint operand, uint row, uint channel) { return uvec2(sequence * rows_in(operand) + row, 4 * first_quad(operand) + channel); }
uvec2 head_end(uint operand) { return head_corner(operand, rows_in(operand), 4 * quads_in(operand)); }

#define load_own(matrix, name, operand, width) \
    load_tile(matrix, name, EDGES, head_end(operand), head_corner(operand, own_first, 0), uvec2(OWN_TILE, width))

// scores = own . the other side's rows
#define dot_rows(scores, own, name, operand, width) { \
    Right(width, OTHER_TILE) others_; \
    load_turned(others_, name, EDGES, head_end(operand), head_corner(operand, other_first, 0), uvec2(OTHER_TILE, width)); \
    scores = coopMatMulAdd(own, others_, Scores(0)); }

// sums += weights times this workgroup's share of the other side's channels
#define accumulate(sums, weights, name, operand, share) { \
    Right(OTHER_TILE, share) others_; \
    load_tile(others_, name, EDGES, head_end(operand), head_corner(operand, other_first, split * share), uvec2(OTHER_TILE, share)); \
    sums = coopMatMulAdd(Weights(weights), others_, sums); }

#define store_own(sums, name, operand, share) \
    store_sums(sums, name, EDGES, head_end(operand), head_corner(operand, own_first, split * share), OWN_TILE, share)

// ---- Scores ----

// A ring is read in the order of its slots. Each holds the latest key that has its turn there.
uint key_in(uint row)
{
    if (!RING || row < SINK_TOKENS || row >= min(visible_keys, launch.keys))
        return RING && row >= launch.keys ? visible_keys : row;
    const uint turn = launch.keys - SINK_TOKENS;
    return row + (visible_keys - 1 - row) / turn * turn;
}

uint query_at(uint r, uint c) { return OWNS_KEYS ? other_first + c : own_first + r; }
uint key_at(uint r, uint c) { return OWNS_KEYS ? own_first + r : key_in(other_first + c); }

// Tiles start on multiples of their size, so that whole ones never pass the end.
uint tile_of(uint row) { return row / OTHER_TILE * OTHER_TILE; }
uint next_keys(uint from) { return RING ? from : tile_of(keys_from(from)); }
#define EACH_TILE_OF_KEYS \
    for (other_first = next_keys(0); other_first < (RING ? launch.keys : keys_end()); other_first = next_keys(other_first + OTHER_TILE))

// Most tiles need none.
bool needs_mask()
{
    const uvec2 own = own_first + uvec2(0, OWN_TILE - 1), other = other_first + uvec2(0, OTHER_TILE - 1);
    const uvec2 queries = OWNS_KEYS ? other : own, keys = OWNS_KEYS ? own : other;
    return RING || IRREGULAR || !is_allowed(queries.x, keys.y) || !is_near(queries.x, keys.y) || !is_near(queries.y, keys.x);
}

// A weight is exp2 of this, over the row's total.
float exponent(const in uint r, const in uint c, const in float product)
{
    return ADJUSTED ? score_of(query_at(r, c), key_at(r, c), product).x * LOG2_E : product * (launch.scale * LOG2_E);
}

float masked(const in uint r, const in uint c, const in float value) { return sees(query_at(r, c), key_at(r, c)) ? value : MASKED; }
float dropped(const in uint r, const in uint c, const in float value) { return value * kept(query_at(r, c), key_at(r, c)); }
float added(const in float a, const in float b) { return a + b; }

Scores exponents_of(Scores products)
{
    Scores exponents;
    coopMatPerElementNV(exponents, products, exponent);
    if (needs_mask())
        coopMatPerElementNV(exponents, exponents, masked);
    return exponents;
}

Scores with_dropout(Scores values)
{
    if (DROPOUT)
        coopMatPerElementNV(values, values, dropped);
    return values;
}

#ifdef BACKWARD
// As in attention_backward.glsl:  dscore = p * (d - dy . y)

// For each query: log2 of the sum of its weights, and dy . y. One past the end gets weights of 0.
const uint QUERIES = OWNS_KEYS ? OTHER_TILE : OWN_TILE;
shared vec2 query_stats[QUERIES];

void stage_stats(uint first)
{
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < QUERIES; i += THREADS) {
        const vec3 saved = stats(row_of(first + i), head).xyz;
        query_stats[i] = vec2(first + i < launch.tokens ? saved.x * LOG2_E - log2(saved.y) : -MASKED, saved.z);
    }
    barrier();
}

float weight(const in uint r, const in uint c, const in float value) { return exp2(value - query_stats[OWNS_KEYS ? c : r].x); }
float gradient(const in uint r, const in uint c, const in float d, const in float p) { return p * (d - query_stats[OWNS_KEYS ? c : r].y); }
float sloped(const in uint r, const in uint c, const in float value, const in float product) { return value * score_of(query_at(r, c), key_at(r, c), product).y; }

Scores weights_of(Scores products)
{
    Scores weights;
    coopMatPerElementNV(weights, exponents_of(products), weight);
    return weights;
}

#ifdef SUMS_GRADIENTS
Scores row_sums;

void clear_gradient_sums() { row_sums = Scores(0); }

float store_first_column(const in uint r, const in uint c, const in float sum)
{
    if (c == 0)
        store_gradient_sum(r, sum);
    return sum;
}

void store_gradient_sums()
{
    coopMatReduceNV(row_sums, row_sums, gl_CooperativeMatrixReduceRowNV, added);
    coopMatPerElementNV(row_sums, row_sums, store_first_column);
}
#else
void clear_gradient_sums() {}
void store_gradient_sums() {}
#endif

// Of the scores. `d` is dy . v.
Scores gradients_of(Scores weights, Scores d)
{
    coopMatPerElementNV(d, with_dropout(d), gradient, weights);
#ifdef SUMS_GRADIENTS
    row_sums = row_sums + d;
#endif
    return d;
}

// Takes those back through the cap, to the scaled products.
Scores through_cap(Scores gradients, Scores products)
{
    if (CAPPED)
        coopMatPerElementNV(gradients, gradients, sloped, products);
    return gradients;
}
#endif
