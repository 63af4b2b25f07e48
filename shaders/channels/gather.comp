// y[row, i] = x[row, indices[row, i]], then the epilogue. An index outside the row gives 0.
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const vec4 wanted = floor(indices(row, quad));
    vec4 found;
    UNROLLED (uint i = 0; i < 4; i++) {
        const bool inside = wanted[i] >= 0 && wanted[i] < launch.x_cols;
        const uint col = inside ? uint(wanted[i]) : 0;
        found[i] = inside ? x(row, col / 4)[col % 4] : 0;
    }
    epilogue(row, quad, found);
}
