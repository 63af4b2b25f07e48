// x W^T for a few rows of x, with W widened as it is loaded. Then the epilogue.
//
// Dispatch   a team for each quad of the result, which per_row.glsl takes for a row
#include "operands.glsl"

#include "per_row.glsl"
#include "quantized.glsl"

void main()
{
    const uint row = team_row() / quads_of(launch.cols), quad = team_row() % quads_of(launch.cols);
    vec4 sums = vec4(0);
    for (uint k = team_member(); k < launch.depth_quads; k += TEAM)
        UNROLLED (uint i = 0; i < 4; i++)
            sums[i] += dot(x(row, k), weight_quad(min(4 * quad + i, launch.cols - 1), k));
    sums = team_sum(sums);
    if (team_stores() && team_member() == 0)
        epilogue(row, quad, sums);
}
