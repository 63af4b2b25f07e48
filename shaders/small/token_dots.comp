// For each token, the dot product of each row of a [height, cols] with each row of b [width, cols].
//
// Writes     dots [height, width]
// Dispatch   a team to each row of a
#include "operands.glsl"

#include "per_row.glsl"

void main()
{
    const uint row = team_row(), first = row / launch.height * launch.width;
    for (uint group = 0; group < quads_of(launch.width); group++) {
        vec4 partial = vec4(0);
        EACH_QUAD(quad)
            UNROLLED (uint i = 0; i < 4; i++)
                partial[i] += dot(a(row, quad), b(first + min(4 * group + i, launch.width - 1), quad));
        const vec4 sums = team_sum(partial);
        if (team_stores() && team_member() == 0)
            dots(row, group, mix(vec4(0), sums, within(group, launch.width)));
    }
}
