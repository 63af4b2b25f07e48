// y[row, col] is the sum of each x[row, i] whose indices[row, i] is col; then the epilogue.
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    vec4 sum = vec4(0);
    for (uint from = 0; from < quads_of(launch.x_cols); from++) {
        const vec4 values = x(row, from), targets = floor(indices(row, from));
        UNROLLED (uint i = 0; i < 4; i++)
            sum += mix(vec4(0), vec4(values[i]), equal(vec4(4 * quad + QUAD_LANES), vec4(targets[i])));
    }
    epilogue(row, quad, sum);
}
