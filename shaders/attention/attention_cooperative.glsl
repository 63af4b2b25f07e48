// What the attention kernels for matrix units share. A subgroup keeps ROW_TILES matrices' rows of the
// own side, and their scores and sums stay in its registers. A staged tile of the other side is taken
// a strip of 32 rows at a time.
//
// The weights usually pass through shared memory, since that is the one sure way from a matrix of
// sums to a matrix operand. Scores then come in pairs of matrices: one for the strip's even rows, one
// for the odd. A lane thus holds neighbours, and stores two weights as one word. Where the weights
// stay IN_REGISTERS, rows keep their order.
//
// The kernel defines   OWN and OTHER, the two operands of each side, and whether it OWNS_KEYS
//                      DOTS, how many of those pairs it multiplies into scores
//                      SUMS, how many of OTHER it sums by weight, from FIRST_SUMMED on
// Constants            HEAD_OCTETS, padded to whole matrices; HELD, how many of OWN lie in registers
//                      and not in shared memory; PREFETCH, whether there are registers for that
//                      TURNED_BY_LOADS: the sums read the other side's rows, and it has no columns
layout(local_size_x = THREADS) in;

const uint STRIP = 32, COL_TILES = STRIP / MATRIX_N, SCORES = ROW_TILES * COL_TILES;
const uint SPLIT_OCTETS = HEAD_OCTETS / SPLITS, CHANNEL_TILES = 8 * SPLIT_OCTETS / MATRIX_N;

#ifdef SLICED
const uint STAGED_OCTETS = 8, OWN_TILES = 1, OTHER_TILES = 1;
#else
const uint STAGED_OCTETS = HEAD_OCTETS, OWN_TILES = DOTS - HELD, OTHER_TILES = TURNED_BY_LOADS ? 2 : DOTS;
#endif

#ifdef IN_REGISTERS
const uint COL_STEP = 1, WEIGHT_TILES = 1; // The one is for scratch().
#else
const uint COL_STEP = 2, WEIGHT_TILES = SUMS;
#endif

// An odd number of octets, to spread over the banks.
const uint HEAD_PITCH = STAGED_OCTETS + 1, OTHER_PITCH = OTHER_TILE / 8 + 1;
const uint STRIP_PITCH = STRIP / 2 + 4; // In words.

// The parts of shared memory. attention_cooperative.c adds them up too.
const uint OWN_ROWS = 0;
const uint OTHER_ROWS = OWN_ROWS + OWN_TILES * OWN_TILE * HEAD_PITCH;
const uint OTHER_COLS = OTHER_ROWS + OTHER_TILES * OTHER_TILE * HEAD_PITCH;
const uint TILES_END = OTHER_COLS + (TURNED_BY_LOADS ? 0 : SUMS * 8 * SPLIT_OCTETS * OTHER_PITCH);
shared uvec4 tiles[max(TILES_END, min(HELD, 1) * (OTHER_ROWS + OWN_TILE * HEAD_PITCH))];

const uint WEIGHTS = 0;
const uint EDGES = WEIGHTS + WEIGHT_TILES * OWN_TILE * STRIP_PITCH; // These four have a float for each row.
const uint COL_ROWS = EDGES + OWN_TILE;
const uint LOG_TOTALS = COL_ROWS + max(MATRIX_M, MATRIX_N);
const uint DELTAS = LOG_TOTALS + max(OWN_TILE, OTHER_TILE);
shared uint words[DELTAS + max(OWN_TILE, OTHER_TILE)];

void put_float(uint at, float value) { words[at] = floatBitsToUint(value); }
vec4 get_quad(uint at) { return uintBitsToFloat(uvec4(words[at], words[at + 1], words[at + 2], words[at + 3])); }

#include "transposing.glsl"

#define EACH_ELEMENT(e) UNROLLED (uint e = 0; e < ELEMENTS; e++)
#define EACH_ROW_TILE(r) UNROLLED (uint r = 0; r < ROW_TILES; r++)

// Scores are in units in which a weight is exp2(score * EXPONENT_SCALE).
const float LOG2_E = 1.4426950408889634;
#define EXPONENT_SCALE (launch.scale * LOG2_E)

uint first_own_row(uint r) { return (subgroup() * ROW_TILES + r) * MATRIX_M; }
uint weights_start(uint sum, uint r) { return WEIGHTS + (sum * OWN_TILE + first_own_row(r)) * STRIP_PITCH; }

// Room for one matrix of sums, for this subgroup alone.
uint scratch() { return weights_start(0, 0); }

// ---- Where a lane's elements lie ----

uint places[CROWDED ? ELEMENTS / 2 : ELEMENTS]; // In pairs, where registers are few.

// In words, in a matrix whose stride is STRIP_PITCH.
uint place_of(uint e) { return CROWDED ? bitfieldExtract(places[e / 2], int(e % 2 * 16), 16) : places[e]; }

// Matrices of their own rows and columns reveal what the driver chose.
void find_places()
{
    MatrixSum rows, cols;
    load_by_row(rows, words, COL_ROWS);
    load_by_col(cols, words, COL_ROWS);
    EACH_ELEMENT(e) {
        const uint place = uint(rows[e] * STRIP_PITCH + cols[e]) / COL_STEP;
        places[CROWDED ? e / 2 : e] = CROWDED && e % 2 == 1 ? places[e / 2] | place << 16 : place;
    }
}

uint element_row(uint e) { return place_of(e) / STRIP_PITCH; }
uint element_col(uint e) { return place_of(e) % STRIP_PITCH; }

// The two sides of element e of scores[r * COL_TILES + c], within the own tile and the strip.
uint own_row(uint r, uint e) { return first_own_row(r) + element_row(e); }
uint first_other_row(uint c) { return c / COL_STEP * COL_STEP * MATRIX_N + c % COL_STEP; }
uint other_row(uint c, uint e) { return first_other_row(c) + COL_STEP * element_col(e); }

// Where a row of the other side is staged: the inverse of other_row.
uint staged_row(uint row) { return COL_STEP == 1 ? row : row / 2 + (row / (2 * MATRIX_N) + row % 2) * MATRIX_N; }

// Applies the options that change a score.
void adjust(uint strip, inout MatrixSum scores[SCORES])
{
    if (ALIBI) // Again, or compilers would keep every element's distance in a register of its own.
        find_places();
    UNROLLED (uint i = 0; i < (ADJUSTED ? SCORES : 0); i++) {
        EACH_ELEMENT(e) {
            const uint own = own_first + own_row(i / COL_TILES, e), other = other_first + strip + other_row(i % COL_TILES, e);
            scores[i][e] = score_of(OWNS_KEYS ? other : own, OWNS_KEYS ? own : other, scores[i][e]).x / launch.scale;
        }
    }
}

vec4 combine(vec4 a, vec4 b, bool take_max) { return take_max ? max(a, b) : a + b; }

// Gives every element its row's maximum or sum.
void across_rows(inout MatrixSum values, bool take_max)
{
    const uint by_row = LOG_TOTALS + first_own_row(0);
    store_sums(values, words, scratch(), STRIP_PITCH);
    subgroup_barrier();
    if (lane() < MATRIX_M) {
        const uint start = scratch() + lane() * STRIP_PITCH;
        vec4 whole = get_quad(start);
        UNROLLED (uint quad = 1; quad < MATRIX_N / 4; quad++)
            whole = combine(whole, get_quad(start + 4 * quad), take_max);
        whole = combine(whole, whole.zwxy, take_max);
        put_float(by_row + lane(), combine(whole, whole.yxwz, take_max).x);
    }
    subgroup_barrier();
    load_by_row(values, words, by_row);
}

// ---- The mask ----

// A key is seen by the queries from some edge on, and a query sees the keys up to one.
void stage_edges()
{
    for (uint row = gl_LocalInvocationIndex; row < OWN_TILE; row += THREADS) {
        const uint own = own_first + row;
        const uint first_query = own >= visible_keys ? launch.tokens : causal ? own : 0;
        put_float(EDGES + row, OWNS_KEYS ? first_query : causal ? min(visible_keys, position + own + 1) : visible_keys);
        if (row < max(MATRIX_M, MATRIX_N))
            put_float(COL_ROWS + row, COL_STEP * row);
    }
}

// A window has two edges and its sink tokens, so each score is tested alone.
void apply_window(uint first, inout MatrixSum scores[SCORES])
{
    const uvec2 own_ends = own_first + uvec2(0, OWN_TILE - 1), other_ends = first + uvec2(0, STRIP - 1);
    const uvec2 queries = OWNS_KEYS ? other_ends : own_ends, keys = OWNS_KEYS ? own_ends : other_ends;
    if (!IRREGULAR && is_allowed(queries.x, keys.y) && is_near(queries.x, keys.y) && is_near(queries.y, keys.x))
        return;
    UNROLLED (uint i = 0; i < SCORES; i++) {
        EACH_ELEMENT(e) {
            const uint own = own_first + own_row(i / COL_TILES, e), other = first + other_row(i % COL_TILES, e);
            scores[i][e] = (OWNS_KEYS ? sees(other, own) : sees(own, other)) ? scores[i][e] : MASKED;
        }
    }
}

// Most strips need none. Queries past the end are left to the kernel.
void apply_mask(uint strip, inout MatrixSum scores[SCORES])
{
    const uint first = other_first + strip;
    if (WINDOW > 0 || IRREGULAR) {
        apply_window(first, scores);
        return;
    }
    if (OWNS_KEYS ? sees(first, own_first + OWN_TILE - 1) : sees(own_first, first + STRIP - 1))
        return;
    MatrixSum col_rows;
    load_by_col(col_rows, words, COL_ROWS);
    EACH_ROW_TILE(r) {
        MatrixSum edges;
        load_by_row(edges, words, EDGES + first_own_row(r));
        EACH_ELEMENT(e) {
            UNROLLED (uint c = 0; c < COL_TILES; c++) {
                const bool before_edge = float(first + first_other_row(c)) < edges[e] - col_rows[e];
                scores[r * COL_TILES + c][e] = before_edge == OWNS_KEYS ? MASKED : scores[r * COL_TILES + c][e];
            }
        }
    }
}

// ---- Staging ----

uvec4 head_octet(uint operand, uint token, uint octet)
{
    const uint row = operand_row(operand, token), near = min(octet, (quads_in(operand) - 1) / 2);
    const uint first = first_quad(operand), last = first + quads_in(operand) - 1;
#ifdef BACKWARD
    if (operand == DY)
        return dy(row, first, near, last);
#endif
    return operand == Q ? q(row, first, near, last) : operand == K ? k(row, first, near, last) : v(row, first, near, last);
}

// Adds the products of one step of the channels, which lies at `theirs` in the other side's rows.
void dot_step(MatrixA ours[ROW_TILES], uint theirs, inout MatrixSum scores[SCORES])
{
    UNROLLED (uint c = 0; c < COL_TILES; c++) {
        MatrixB others;
        load_b(others, tiles, theirs + c * MATRIX_N * HEAD_PITCH, HEAD_PITCH, false);
        EACH_ROW_TILE(r)
            scores[r * COL_TILES + c] = multiply_add(ours[r], others, scores[r * COL_TILES + c]);
    }
}

// Apart from the load, which would otherwise have to be waited for at once.
uvec4 zero_past_head(uint operand, uvec4 value, uint octet)
{
    const uint quads = quads_in(operand);
    const bool is_whole = 2 * HEAD_OCTETS == quads && HEAD_OCTETS % STAGED_OCTETS == 0;
    return is_whole ? value : mix(uvec4(0), value, lessThan(2 * octet + uvec4(0, 0, 1, 1), uvec4(quads)));
}

uvec4 padded_octet(uint operand, uint token, uint octet) { return zero_past_head(operand, head_octet(operand, token, octet), octet); }

// The same octet of an even row and the next, as columns for one of the sums.
void put_columns(uint sum, uint octet, uint pair, uvec4 even, uvec4 odd)
{
    put_transposed(OTHER_COLS + (sum * SPLIT_OCTETS + octet) * 8 * OTHER_PITCH, OTHER_PITCH, pair, even, odd);
}

// Both files define these:
//   stage_own()               once
//   prefetch(first)           may start to load the other side's tile at that row
//   stage()                   that tile, which is now at other_first; it needs a barrier before and after
//   dot_rows(i, strip, out)   the dot products of OWN[i]'s rows with OTHER[i]'s, from row `strip` on
#ifdef SLICED
#include "attention_cooperative_slices.glsl"
#else
#include "attention_cooperative_heads.glsl"
#endif

// ---- Sums ----

MatrixSum sums[SUMS * ROW_TILES * CHANNEL_TILES];

uint sum_index(uint sum, uint r, uint c) { return (sum * ROW_TILES + r) * CHANNEL_TILES + c; }

void begin()
{
    stage_own();
    UNROLLED (uint i = 0; i < SUMS * ROW_TILES * CHANNEL_TILES; i++)
        sums[i] = zero_sums();
    stage_edges();
    barrier();
    find_places();
}

// put_weights takes element e of scores[r * COL_TILES + c], where c is even, and of the next matrix.
// weights_at gives them back as the operand at an octet of the strip.
#ifdef IN_REGISTERS
MatrixSum kept_weights[SUMS * SCORES];

void put_weights(uint sum, uint r, uint c, uint e, vec2 weights)
{
    kept_weights[sum * SCORES + r * COL_TILES + c][e] = weights.x;
    kept_weights[sum * SCORES + r * COL_TILES + c + 1][e] = weights.y;
}

MatrixA weights_at(uint sum, uint r, uint octet) { return as_operand(kept_weights[sum * SCORES + r * COL_TILES + 8 * octet / MATRIX_N]); }
void weights_barrier() {}
#else
void put_weights(uint sum, uint r, uint c, uint e, vec2 weights)
{
    words[weights_start(sum, r) + c * MATRIX_N / 2 + place_of(e)] = pack_pair(weights);
}

MatrixA weights_at(uint sum, uint r, uint octet)
{
    MatrixA weights;
    load_a(weights, words, weights_start(sum, r) + 4 * octet, STRIP_PITCH, false);
    return weights;
}

void weights_barrier() { subgroup_barrier(); }
#endif

// Where a sum's c-th matrix of channels starts, from a row of the tile on.
uint summed_at(uint sum, uint c, uint row)
{
    if (TURNED_BY_LOADS)
        return OTHER_ROWS + ((FIRST_SUMMED + sum) * OTHER_TILE + row) * HEAD_PITCH + split * SPLIT_OCTETS + c * MATRIX_N / 8;
    return OTHER_COLS + (sum * CHANNEL_TILES + c) * MATRIX_N * OTHER_PITCH + row / 8;
}

// Adds the rows of a strip, by the weights that were put.
void accumulate(uint strip)
{
    weights_barrier();
    EACH_STEP (uint octet = 0; octet < STRIP / 8; octet += MATRIX_K / 8) {
        UNROLLED (uint sum = 0; sum < SUMS; sum++) {
            MatrixA weights[ROW_TILES];
            EACH_ROW_TILE(r)
                weights[r] = weights_at(sum, r, octet);
            UNROLLED (uint c = 0; c < CHANNEL_TILES; c++) {
                MatrixB theirs;
                load_b(theirs, tiles, summed_at(sum, c, strip + 8 * octet), TURNED_BY_LOADS ? HEAD_PITCH : OTHER_PITCH, TURNED_BY_LOADS);
                EACH_ROW_TILE(r)
                    sums[sum_index(sum, r, c)] = multiply_add(weights[r], theirs, sums[sum_index(sum, r, c)]);
            }
        }
    }
    if (OTHER_TILE > STRIP)
        weights_barrier();
}

// Hands a sum's rows, times `factor`, to the kernel's result().
void store(uint sum, float factor)
{
    const uint QUADS = MATRIX_N / 4;
    UNROLLED (uint m = 0; m < ROW_TILES * CHANNEL_TILES; m++) {
        subgroup_barrier();
        store_sums(sums[sum_index(sum, 0, m)], words, scratch(), STRIP_PITCH);
        subgroup_barrier();
        UNROLLED (uint first = 0; first < MATRIX_M * QUADS; first += LANES) {
            const uint row = (first + lane()) / QUADS, quad = (first + lane()) % QUADS;
            result_if_inside(sum, first_own_row(m / CHANNEL_TILES) + row, (split * CHANNEL_TILES + m % CHANNEL_TILES) * QUADS + quad,
                             factor * get_quad(scratch() + row * STRIP_PITCH + 4 * quad));
        }
    }
}
