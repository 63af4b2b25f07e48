// y[t] = the sum over j of taps[j] * x[t - offset - j * stride], then the epilogue. Unless it is
// FILTERED, there is one tap, of 1. Tokens outside the sequence count as 0.
//
// Reads      x [batch * kept, cols]; in decoding that is a ring of the latest tokens
//            taps [tap_count, cols]
#include "operands.glsl"

#include "per_quad.glsl"
#include "step.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint first_row = row / launch.tokens * launch.kept, end = step.position + launch.tokens;
    const int nearest = int(step.position + row % launch.tokens) - launch.offset;
    vec4 sum = vec4(0);
    for (uint j = 0; j < launch.tap_count; j++) {
        const uint source = uint(nearest - int(j) * launch.stride); // Huge if it is negative.
        vec4 term = x(first_row + source % launch.kept, quad);
#ifdef FILTERED
        term *= taps(j, quad);
#endif
        sum += mix(vec4(0), term, bvec4(source < end));
    }
    epilogue(row, quad, sum);
}
