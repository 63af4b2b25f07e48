// For each token, a [height, depth] times b [depth, cols], then the epilogue.
//
// Reads      a, which is stored as [depth, height] if A_TRANSPOSED
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint first = row / launch.height * launch.depth;
    vec4 sum = vec4(0);
    for (uint k = 0; k < launch.depth; k++)
        sum += (A_TRANSPOSED ? a(first + k, row % launch.height) : a(row, k)) * b(first + k, quad);
    epilogue(row, quad, sum);
}
