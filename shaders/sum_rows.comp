// Sums runs of rows, then finish(). Seen as [outer, count, pitch, cols], the terms are summed along
// `count` in runs of `span`, for the first `inner` of each pitch: [outer, runs, inner, cols].
//
// Reads      x and, for a product, y, both from row first_term on;
//            stats [terms, 2], the mean and reciprocal deviation by which y is normed
//            The result starts at row `origin` of its tensor.
// Numerics   a fixed order, and no atomics
#version 460
#extension GL_GOOGLE_include_directive : require
#define ARGUMENTS uint count; uint span; uint inner; uint pitch; uint first_term; uint origin;
#include "operands.glsl"

#include "finish.glsl"
#include "per_quad.glsl"

layout(constant_id = 0) const uint FACTORS = 1; // x; x * y; or x * normed y.

INPUT(0, x)
INPUT(1, y)
INPUT(2, stats)

vec4 term(uint row, uint quad)
{
    if (FACTORS == 1)
        return x(row, quad);
    if (FACTORS == 2)
        return x(row, quad) * y(row, quad);
    const vec4 moments = stats(row, 0);
    return x(row, quad) * (y(row, quad) - moments.x) * moments.y;
}

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint runs = div_up(launch.count, launch.span), whole_row = launch.first_row - launch.origin + row;
    const uint run = whole_row / launch.inner, start = run % runs * launch.span;
    const uint first = (run / runs * launch.count + start) * launch.pitch + whole_row % launch.inner - launch.first_term;
    const uint terms = min(launch.span, launch.count - start);

    // Four loads in flight at a time hide a GPU's latency.
    vec4 sum = vec4(0);
    uint i = 0;
    for (; i + 4 <= terms; i += 4)
        UNROLLED (uint j = 0; j < 4; j++)
            sum += term(first + (i + j) * launch.pitch, quad);
    for (; i < terms; i++)
        sum += term(first + i * launch.pitch, quad);
    finish(row, quad, sum);
}
