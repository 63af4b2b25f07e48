// What the attention kernels for matrix units share. A subgroup keeps ROW_TILES matrices' rows of the
// own side, and their scores and sums stay in its registers. Only the weights pass through shared
// memory, since that is the one way from a matrix of sums to a matrix operand.
//
// A staged tile is taken a strip of 32 rows at a time. Scores come in pairs of matrices: one for
// the strip's even rows, one for the odd. A lane thus holds neighbours, and stores two weights as one
// word.
//
// The kernel defines   OWN and OTHER, the two operands of each side, and whether it OWNS_KEYS
//                      DOTS, how many of those pairs it multiplies into scores
//                      SUMS, how many of OTHER it sums by weight, from FIRST_SUMMED on
// Constants            HEAD_OCTETS, padded to whole matrices; HELD, how many of OWN lie in registers
//                      and not in shared memory; PREFETCH, whether there are registers for that
layout(local_size_x = THREADS) in;

const uint STRIP = 32, STEPS = 8 * HEAD_OCTETS / MATRIX_K, COL_TILES = STRIP / MATRIX_N, SCORES = ROW_TILES * COL_TILES;
const uint SPLIT_OCTETS = HEAD_OCTETS / SPLITS, CHANNEL_TILES = 8 * SPLIT_OCTETS / MATRIX_N;

// An odd number of octets, to spread over the banks.
const uint HEAD_PITCH = HEAD_OCTETS + 1, OTHER_PITCH = OTHER_TILE / 8 + 1;
const uint STRIP_PITCH = STRIP / 2 + 4; // In words.

// The parts of shared memory. attention_cooperative.c adds them up too.
const uint OWN_ROWS = 0;
const uint OTHER_ROWS = OWN_ROWS + (DOTS - HELD) * OWN_TILE * HEAD_PITCH;
const uint OTHER_COLS = OTHER_ROWS + DOTS * OTHER_TILE * HEAD_PITCH;
const uint TILES_END = OTHER_COLS + SUMS * 8 * SPLIT_OCTETS * OTHER_PITCH;
shared uvec4 tiles[max(TILES_END, min(HELD, 1) * (OTHER_ROWS + OWN_TILE * HEAD_PITCH))];

const uint WEIGHTS = 0;
const uint EDGES = WEIGHTS + SUMS * OWN_TILE * STRIP_PITCH; // These four have a float for each row.
const uint EVEN_ROWS = EDGES + OWN_TILE;
const uint LOG_TOTALS = EVEN_ROWS + MATRIX_N;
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

uint places[ELEMENTS]; // In words, in a matrix whose pitch is STRIP_PITCH.

// A matrix of indices reveals what the driver chose.
void find_places()
{
    EACH_ELEMENT(e) {
        const uint at = (e * LANES + lane()) / MATRIX_N * STRIP_PITCH + lane() % MATRIX_N;
        put_float(scratch() + at, at);
    }
    subgroup_barrier();
    MatrixSum indices;
    load_sums(indices, words, scratch(), STRIP_PITCH);
    EACH_ELEMENT(e)
        places[e] = uint(indices[e]);
}

uint element_row(uint e) { return places[e] / STRIP_PITCH; }
uint element_col(uint e) { return places[e] % STRIP_PITCH; }

// The two sides of element e of scores[r * COL_TILES + c], within the own tile and the strip.
uint own_row(uint r, uint e) { return first_own_row(r) + element_row(e); }
uint other_row(uint c, uint e) { return c / 2 * 2 * MATRIX_N + c % 2 + 2 * element_col(e); }

// ---- The mask ----

// A key is seen by the queries from some edge on, and a query sees the keys up to one.
void stage_edges()
{
    for (uint row = gl_LocalInvocationIndex; row < OWN_TILE; row += THREADS) {
        const uint own = own_first + row;
        const uint first_query = own >= visible_keys ? launch.tokens : causal ? own : 0;
        put_float(EDGES + row, OWNS_KEYS ? first_query : causal ? min(visible_keys, position + own + 1) : visible_keys);
        if (row < MATRIX_N)
            put_float(EVEN_ROWS + row, 2 * row);
    }
}

// A window has two edges and its sink tokens, so each score is tested alone.
void apply_window(uint first, inout MatrixSum scores[SCORES])
{
    const uvec2 own_ends = own_first + uvec2(0, OWN_TILE - 1), other_ends = first + uvec2(0, STRIP - 1);
    const uvec2 queries = OWNS_KEYS ? other_ends : own_ends, keys = OWNS_KEYS ? own_ends : other_ends;
    if (is_allowed(queries.x, keys.y) && is_near(queries.x, keys.y) && is_near(queries.y, keys.x))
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
    if (WINDOW > 0) {
        apply_window(first, scores);
        return;
    }
    if (OWNS_KEYS ? sees(first, own_first + OWN_TILE - 1) : sees(own_first, first + STRIP - 1))
        return;
    MatrixSum even_rows;
    load_by_col(even_rows, words, EVEN_ROWS);
    EACH_ROW_TILE(r) {
        MatrixSum edges;
        load_by_row(edges, words, EDGES + first_own_row(r));
        EACH_ELEMENT(e) {
            UNROLLED (uint c = 0; c < COL_TILES; c++) {
                const bool before_edge = float(first + c / 2 * 2 * MATRIX_N + c % 2) < edges[e] - even_rows[e];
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

// Apart from the load, which would otherwise have to be waited for at once.
uvec4 zero_past_head(uint operand, uvec4 value, uint octet)
{
    const uint quads = quads_in(operand);
    return 2 * HEAD_OCTETS == quads ? value : mix(uvec4(0), value, lessThan(2 * octet + uvec4(0, 0, 1, 1), uvec4(quads)));
}

MatrixA held[max(HELD * ROW_TILES * STEPS, 1)];
MatrixSum sums[SUMS * ROW_TILES * CHANNEL_TILES];

uint own_start(uint i) { return i < HELD ? OTHER_ROWS : OWN_ROWS + (i - HELD) * OWN_TILE * HEAD_PITCH; }
uint sum_index(uint sum, uint r, uint c) { return (sum * ROW_TILES + r) * CHANNEL_TILES + c; }

void stage_own(uint i)
{
    [[dont_unroll]] for (uint index = gl_LocalInvocationIndex; index < OWN_TILE * HEAD_OCTETS; index += THREADS) {
        const uint row = index / HEAD_OCTETS, octet = index % HEAD_OCTETS;
        tiles[own_start(i) + row * HEAD_PITCH + octet] = zero_past_head(OWN[i], head_octet(OWN[i], own_first + row, octet), octet);
    }
    if (i >= HELD)
        return;
    barrier();
    UNROLLED (uint m = 0; m < ROW_TILES * STEPS; m++)
        load_a(held[i * ROW_TILES * STEPS + m], tiles, own_start(i) + first_own_row(m / STEPS) * HEAD_PITCH + m % STEPS * MATRIX_K / 8, HEAD_PITCH);
    barrier();
}

// Here and in stage(), a loop round the two calls would not be unrolled, since they hold loops.
void begin()
{
    stage_own(0);
    if (DOTS > 1)
        stage_own(1);
    UNROLLED (uint i = 0; i < SUMS * ROW_TILES * CHANNEL_TILES; i++)
        sums[i] = zero_sums();
    stage_edges();
    find_places();
}

// A fetch is the same octet of two rows, which serves both ways of laying the tile out.
const uint PAIRS = OTHER_TILE / 2, FETCHES = (PAIRS * HEAD_OCTETS + THREADS - 1) / THREADS;
uvec4 prefetched[2 * FETCHES * 2];

uvec2 fetch_of(uint f) { return pair_fetch(gl_LocalInvocationIndex + f * THREADS, PAIRS); }

uvec4 fetch(uint i, uint first, uint f, uint parity)
{
    return head_octet(OTHER[i], first + 2 * fetch_of(f).y + parity, fetch_of(f).x);
}

void prefetch(uint first)
{
    UNROLLED (uint j = 0; j < (PREFETCH ? 4 * FETCHES : 0); j++)
        prefetched[j] = fetch(j / (2 * FETCHES), first, j / 2 % FETCHES, j % 2);
}

// Where the even row of a pair is staged. The odd one is MATRIX_N further.
uint staged_row(uint pair) { return pair + pair / MATRIX_N * MATRIX_N; }

void put(uint i, uint f, uvec4 even, uvec4 odd)
{
    const uint octet = fetch_of(f).x, pair = fetch_of(f).y;
    if (PAIRS * HEAD_OCTETS % THREADS != 0 && octet >= HEAD_OCTETS)
        return;
    if (i < DOTS) {
        const uint at = OTHER_ROWS + (i * OTHER_TILE + staged_row(pair)) * HEAD_PITCH + octet;
        tiles[at] = zero_past_head(OTHER[i], even, octet);
        tiles[at + MATRIX_N * HEAD_PITCH] = zero_past_head(OTHER[i], odd, octet);
    }
    const uint sum = i - FIRST_SUMMED;
    if (sum < SUMS && (SPLITS == 1 || octet / SPLIT_OCTETS == split))
        put_transposed(OTHER_COLS + (sum * SPLIT_OCTETS + octet % SPLIT_OCTETS) * 8 * OTHER_PITCH, OTHER_PITCH, pair, even, odd);
}

void stage_other(uint i)
{
    if (PREFETCH) {
        UNROLLED (uint f = 0; f < FETCHES; f++)
            put(i, f, prefetched[2 * (i * FETCHES + f)], prefetched[2 * (i * FETCHES + f) + 1]);
    } else {
        [[dont_unroll]] for (uint f = 0; f < FETCHES; f++)
            put(i, f, fetch(i, other_first, f, 0), fetch(i, other_first, f, 1));
    }
}

// The tile at other_first, which has been prefetched. Needs a barrier before it and after it.
void stage()
{
    stage_other(0);
    stage_other(1);
}

// ---- Products ----

// The dot products of OWN[i]'s rows with OTHER[i]'s, from row `strip` of the tile on.
void dot_rows(uint i, uint strip, out MatrixSum scores[SCORES])
{
    UNROLLED (uint m = 0; m < SCORES; m++)
        scores[m] = zero_sums();
    EACH_STEP (uint s = 0; s < div_up(4 * quads_in(OWN[i]), MATRIX_K); s++) {
        MatrixA ours[ROW_TILES];
        EACH_ROW_TILE(r) {
            if (i < HELD)
                ours[r] = held[(i * ROW_TILES + r) * STEPS + s];
            else
                load_a(ours[r], tiles, own_start(i) + first_own_row(r) * HEAD_PITCH + s * MATRIX_K / 8, HEAD_PITCH);
        }
        UNROLLED (uint c = 0; c < COL_TILES; c++) {
            MatrixB theirs;
            load_b(theirs, tiles, OTHER_ROWS + (i * OTHER_TILE + strip + c * MATRIX_N) * HEAD_PITCH + s * MATRIX_K / 8, HEAD_PITCH);
            EACH_ROW_TILE(r)
                scores[r * COL_TILES + c] = multiply_add(ours[r], theirs, scores[r * COL_TILES + c]);
        }
    }
}

// For element e of scores[r * COL_TILES + c], where c is even, and for its neighbour in the next.
void put_weights(uint sum, uint r, uint c, uint e, vec2 weights)
{
    words[weights_start(sum, r) + c * MATRIX_N / 2 + places[e]] = pack_pair(weights);
}

// Adds the rows of a strip, by the weights that were put.
void accumulate(uint strip)
{
    subgroup_barrier();
    EACH_STEP (uint octet = 0; octet < STRIP / 8; octet += MATRIX_K / 8) {
        UNROLLED (uint sum = 0; sum < SUMS; sum++) {
            MatrixA weights[ROW_TILES];
            EACH_ROW_TILE(r)
                load_a(weights[r], words, weights_start(sum, r) + 4 * octet, STRIP_PITCH);
            UNROLLED (uint c = 0; c < CHANNEL_TILES; c++) {
                MatrixB theirs;
                load_b(theirs, tiles, OTHER_COLS + (sum * CHANNEL_TILES + c) * MATRIX_N * OTHER_PITCH + strip / 8 + octet, OTHER_PITCH);
                EACH_ROW_TILE(r)
                    sums[sum_index(sum, r, c)] = multiply_add(weights[r], theirs, sums[sum_index(sum, r, c)]);
            }
        }
    }
    if (OTHER_TILE > STRIP)
        subgroup_barrier();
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
