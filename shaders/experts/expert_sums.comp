// Sums each expert's rows of x in `parts` parts, then the epilogue: [parts * experts, cols].
//
// Reads      starts [experts + 1], where each expert's rows begin
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint expert = (launch.first_row + row) % launch.experts, part = (launch.first_row + row) / launch.experts;
    const uint end = uint(starts(0, expert + 1));
    vec4 sum = vec4(0);
    for (uint term = uint(starts(0, expert)) + part; term < end; term += launch.parts)
        sum += x(term, quad);
    epilogue(row, quad, sum);
}
