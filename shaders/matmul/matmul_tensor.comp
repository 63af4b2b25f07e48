// The matrix product on VK_NV_cooperative_matrix2. See include/tiles.glsl.
//
// Dispatch   THREADS to a tile
// Method     a tile inside the result takes unclamped loads, four steps at a time. The edges, and
//            the last depths, take one step at a time.
#define IN_TILES
#include "matmul.glsl"
#include "generated/engine"

#ifdef WHOLE_TILES
const uint EDGES = WHOLE;
#else
const uint EDGES = CLAMPED;
#endif
const uint LAST_DEPTHS = WHOLE_DEPTHS ? EDGES : CLAMPED, UNROLLED_STEPS = 4;

#define Tile Sums(TILE_ROWS, TILE_COLS)

uvec2 corner;

// For the epilogue. A row's last quad is stored whole.
#define RESULT_END uvec2(result_first_row + launch.rows, 4 * quads_of(launch.cols))
#define RESULT_CORNER (corner + uvec2(result_first_row, 0))
#define load_input(tile, name) load_sums(tile, name, EDGES, RESULT_END, RESULT_CORNER, TILE_ROWS, TILE_COLS)
#define store_output(tile, name) store_sums(tile, name, EDGES, RESULT_END, RESULT_CORNER, TILE_ROWS, TILE_COLS)

// Where an element of the tile lies in the result, or the nearest place that does.
uvec2 element_at(uint r, uint c) { return uvec2(result_first_row + near_outer(A, corner.x + r), near_outer(B, corner.y + c)); }
float padded_element(uint c, float value) { return EDGES == WHOLE || corner.y + c < launch.cols ? value : 0; }

#include "generated/tile_epilogue"

// An operand's end, and the corner and shape of its tile at depth k, as it is stored.
uvec2 as_stored(bool which, uint outer, uint k) { return is_transposed(which) ? uvec2(k, outer) : uvec2(outer, k); }
#define LOAD(load, matrix, name, which, mode, outer, side, k) \
    load(matrix, name, mode, side_start(which) + as_stored(which, outer_size(which), launch.depth), \
         side_start(which) + as_stored(which, outer, k), as_stored(which, side, DEPTH))

#define STEP(mode, k) { \
    Left(TILE_ROWS, DEPTH) left; \
    Right(DEPTH, TILE_COLS) right; \
    if (A_TRANSPOSED) LOAD(load_turned, left, a, A, mode, corner.x, TILE_ROWS, k); \
    else LOAD(load_tile, left, a, A, mode, corner.x, TILE_ROWS, k); \
    if (B_TRANSPOSED) LOAD(load_tile, right, b, B, mode, corner.y, TILE_COLS, k); \
    else LOAD(load_turned, right, b, B, mode, corner.y, TILE_COLS, k); \
    sums = coopMatMulAdd(left, right, sums); }

#ifdef BIASED
float add_bias(const in uint r, const in uint c, const in float sum) { return padded_element(c, sum + bias(expert, element_at(r, c).y)); }
#endif

void main()
{
    corner = locate_tile(uvec2(TILE_ROWS, TILE_COLS));
    if (corner.x >= launch.rows)
        return;
    Tile sums = Tile(0);
    const uint depth = has_terms ? launch.depth : 0;
    const bool inside = EDGES == WHOLE || (corner.x + TILE_ROWS <= launch.rows && corner.y + TILE_COLS <= launch.cols);
    const uint rounds = inside ? depth / (UNROLLED_STEPS * DEPTH) : 0;
    [[dont_unroll]] for (uint round = 0; round < rounds; round++)
        UNROLLED (uint i = 0; i < UNROLLED_STEPS; i++)
            STEP(WHOLE, (round * UNROLLED_STEPS + i) * DEPTH)
    [[dont_unroll]] for (uint i = rounds * UNROLLED_STEPS; i < div_up(depth, DEPTH); i++)
        STEP(LAST_DEPTHS, i * DEPTH)
#ifdef BIASED
    coopMatPerElementNV(sums, sums, add_bias);
#endif
    epilogue(sums);
}
