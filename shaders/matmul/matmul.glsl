// What the matrix products share: result[i, j] = sum over k of A[i, k] B[j, k], then the epilogue.
//
// Reads      a [rows, depth], or [depth, rows] if A_TRANSPOSED
//            b [cols, depth], or [depth, cols] if B_TRANSPOSED
// Writes     if SPLIT, a result for each part of the depth, which is the workgroup's layer
// Numerics   fp32 sums in a fixed order; any rows, cols and depth from 1 up
#include "operands.glsl"

#include "matmul_sides.glsl"

// A tile's row and column among all the tiles; past their rows if there is no such tile. They are
// taken in bands down the rows, so that those running together share operands in the cache.
uvec2 tile_in_bands(uint index, uvec2 tiles)
{
    if (index >= tiles.x * tiles.y)
        return uvec2(tiles.x, 0);
    const uint band = index / (launch.band * tiles.y), place = index % (launch.band * tiles.y);
    const uint height = min(launch.band, tiles.x - launch.band * band);
    return uvec2(launch.band * band + place % height, place / height);
}

#ifdef ROUTED
#include "matmul_experts.glsl"
#else
// The first row and column of this workgroup's tile; past the rows if it has none.
uvec2 locate_tile(uvec2 tile)
{
#ifdef SPLIT
    // The mask tells a compiler that each part is aligned.
    const uint first = layer_index() * launch.part_depth & ~63u;
    launch.depth = min(launch.part_depth, launch.depth - first);
    a_start = A_TRANSPOSED ? uvec2(first, 0) : uvec2(0, first);
    b_start = B_TRANSPOSED ? uvec2(first, 0) : uvec2(0, first);
    result_first_row = layer_index() * launch.part_stride;
#endif
    return tile * tile_in_bands(group_index(), uvec2(div_up(launch.rows, tile.x), div_up(launch.cols, tile.y)));
}

const bool has_terms = true;
#endif

#ifndef IN_TILES
void epilogue_if_inside(uint row, uint quad, vec4 result)
{
#ifndef WHOLE_TILES
    if (row >= launch.rows || 4 * quad >= launch.cols)
        return;
#endif
#ifdef BIASED
    result += bias(expert, quad);
#endif
    epilogue(result_first_row + row, quad, has_terms ? result : vec4(0));
}
#endif
