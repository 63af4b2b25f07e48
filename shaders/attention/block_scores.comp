// Each head of each query times each pooled key, or a very low score for a key that it does not see.
//
// Dispatch   a thread to 4 keys of one head
#include "operands.glsl"

#include "per_quad.glsl"
#include "step.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint head = row % launch.heads, token = row / launch.heads, sequence = token / launch.tokens;
    const uint real = step.lengths[launch.first_row / (launch.tokens * launch.heads) + sequence];
    const uint seen = (step.causal != 0 ? min(step.position + token % launch.tokens + 1, real) : real) / launch.block;
    vec4 sums = vec4(0);
    for (uint k = 0; k < launch.head_quads; k++)
        UNROLLED (uint i = 0; i < 4; i++)
            sums[i] += dot(q(token, head * launch.head_quads + k),
                           keys(sequence * launch.cols + min(4 * quad + i, launch.cols - 1), head / launch.group * launch.head_quads + k));
    epilogue(row, quad, mix(vec4(-1e30), sums * launch.scale, within(quad, seen)));
}
