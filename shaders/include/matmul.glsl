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

// The first row and column of this workgroup's tile; past the rows if it has none. Tiles are
// taken in bands of 8 down the rows, so that those running together share operands in the cache.
uvec2 locate_tile(uvec2 tile)
{
    const uvec2 tiles = uvec2(div_up(launch.rows, tile.x), div_up(launch.cols, tile.y));
    if (group_index() >= tiles.x * tiles.y)
        return uvec2(launch.rows, 0);
    const uint band = group_index() / (8 * tiles.y), place = group_index() % (8 * tiles.y);
    const uint height = min(8, tiles.x - 8 * band);
    return tile * uvec2(8 * band + place % height, place / height);
}

void epilogue_if_inside(uint row, uint quad, vec4 result)
{
#ifndef WHOLE_TILES
    if (row >= launch.rows || 4 * quad >= launch.cols)
        return;
#endif
    epilogue(row, quad, result);
}
