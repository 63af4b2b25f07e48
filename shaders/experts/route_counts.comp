// Writes counts [runs, experts + 1]: how many of each RUN of items chose an expert below that one.
#include "routing.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint first = (launch.first_row + row) * RUN;
    vec4 below = vec4(0);
    for (uint item = first; item < min(first + RUN, launch.items); item++)
        below += vec4(lessThan(uvec4(expert_of(item)), 4 * quad + QUAD_LANES));
    counts(row, quad, padded(below, quad));
}
