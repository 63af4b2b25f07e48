// What the matrix products share: result[i, j] = sum over k of A[i, k] B[j, k], then the epilogue.
//
// Reads      a [rows, depth], or [depth, rows] if A_TRANSPOSED
//            b [cols, depth], or [depth, cols] if B_TRANSPOSED
// Numerics   fp32 sums in a fixed order; any rows, cols and depth from 1 up
#ifndef ARGUMENTS
#define ARGUMENTS uint depth;
#endif
#include "operands.glsl"

#include "matmul_sides.glsl"

// A tile's row and column among all the tiles; past their rows if there is no such tile. They are
// taken in bands of 8 down the rows, so that those running together share operands in the cache.
uvec2 tile_in_bands(uint index, uvec2 tiles)
{
    if (index >= tiles.x * tiles.y)
        return uvec2(tiles.x, 0);
    const uint band = index / (8 * tiles.y), place = index % (8 * tiles.y);
    const uint height = min(8, tiles.x - 8 * band);
    return uvec2(8 * band + place % height, place / height);
}

#ifdef ROUTED
#include "matmul_experts.glsl"
#else
// The first row and column of this workgroup's tile; past the rows if it has none.
uvec2 locate_tile(uvec2 tile)
{
    return tile * tile_in_bands(group_index(), uvec2(div_up(launch.rows, tile.x), div_up(launch.cols, tile.y)));
}

void store_result(uint row, uint quad, vec4 result) { epilogue(row, quad, result); }
#endif

void epilogue_if_inside(uint row, uint quad, vec4 result)
{
#ifndef WHOLE_TILES
    if (row >= launch.rows || 4 * quad >= launch.cols)
        return;
#endif
    store_result(row, quad, result);
}
