// Sums all rows of `parts` into one and, if it is WITHIN_HEADS, each head's columns too. Then the epilogue.
//
// Reads      parts [count, cols * head_width]
// Dispatch   a team for each quad of the result, which per_row.glsl takes for a row
#include "operands.glsl"

#include "per_row.glsl"

// This member's share.
float sum_of_head(uint head)
{
    const uint first = head * launch.head_width, end = first + launch.head_width;
    const uint quads = quads_of(end) - first / 4;
    vec4 sum = vec4(0);
    for (uint i = team_member(); i < launch.count * quads; i += TEAM) {
        const uint quad = first / 4 + i % quads;
        sum += mix(mix(vec4(0), parts(i / quads, quad), within(quad, end)), vec4(0), within(quad, first));
    }
    return sum_of(sum);
}

void main()
{
    const uint quad = team_row();
    vec4 sums = vec4(0);
    if (WITHIN_HEADS) {
        for (uint i = 0; i < min(4, launch.cols - 4 * quad); i++)
            sums = mix(sums, vec4(sum_of_head(4 * quad + i)), equal(QUAD_LANES, uvec4(i)));
    } else {
        for (uint row = team_member(); row < launch.count; row += TEAM)
            sums += parts(row, quad);
    }
    sums = team_sum(sums);
    if (team_stores() && team_member() == 0)
        epilogue(0, quad, sums);
}
