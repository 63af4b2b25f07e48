// The gradient of a convolution's taps, for each RUN of tokens: the sum of dy[t] * x[t - tap].
//
// Reads      x and dy [batch * tokens, cols]
// Writes     partial [batch * runs * tap_count, cols]
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint runs = div_up(launch.tokens, RUN), run = row / launch.tap_count, tap = row % launch.tap_count;
    const uint first_row = run / runs * launch.tokens, start = run % runs * RUN;
    vec4 sum = vec4(0);
    for (uint t = max(start, tap); t < min(start + RUN, launch.tokens); t++)
        sum += dy(first_row + t, quad) * x(first_row + t - tap, quad);
    partial(row, quad, sum);
}
