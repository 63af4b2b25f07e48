// y[row] = the sum over j of x[indices[row * terms + j] / copies], then the epilogue.
#include "operands.glsl"

#include "indices.glsl"
#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    vec4 sum = vec4(0);
    for (uint j = 0; j < launch.terms; j++) {
        const float index = indices((launch.first_row + row) * launch.terms + j, 0).x;
        sum += x(index_below(launch.x_rows * launch.copies, index) / launch.copies, quad);
    }
    epilogue(row, quad, sum);
}
