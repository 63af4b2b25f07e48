// Sums runs of rows, then the epilogue. Seen as [outer, count, stride, cols], the terms are summed along
// `count` in runs of `span`, for the first `inner` of each stride: [outer, runs, inner, cols].
//
// Reads      x and, for a PRODUCT, y, both from row first_term on;
//            stats [terms, 2], the mean and reciprocal deviation by which y is NORMED
//            The result starts at row `origin` of its tensor.
// Numerics   a fixed order, and no atomics
#include "operands.glsl"

#include "per_quad.glsl"

vec4 term(uint row, uint quad)
{
#if defined(NORMED)
    const vec4 moments = stats(row, 0);
    return x(row, quad) * (y(row, quad) - moments.x) * moments.y;
#elif defined(PRODUCT)
    return x(row, quad) * y(row, quad);
#else
    return x(row, quad);
#endif
}

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint runs = div_up(launch.count, launch.span), whole_row = launch.first_row - launch.origin + row;
    const uint run = whole_row / launch.inner, start = run % runs * launch.span;
    const uint first = (run / runs * launch.count + start) * launch.stride + whole_row % launch.inner - launch.first_term;
    const uint terms = min(launch.span, launch.count - start);

    // Four loads in flight at a time hide a GPU's latency.
    vec4 sum = vec4(0);
    uint i = 0;
    for (; i + 4 <= terms; i += 4)
        UNROLLED (uint j = 0; j < 4; j++)
            sum += term(first + (i + j) * launch.stride, quad);
    for (; i < terms; i++)
        sum += term(first + i * launch.stride, quad);
    epilogue(row, quad, sum);
}
