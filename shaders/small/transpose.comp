// Swaps two dimensions of a tensor, then the epilogue.
//
// Reads      source, whose rows advance by a stride along each of the result's dimensions, and whose
//            columns are the result's dimension SOURCE_COLUMN
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint whole_row = launch.first_row + row;
    uvec4 at = uvec4(whole_row / (launch.middle * launch.inner), whole_row / launch.inner % launch.middle, whole_row % launch.inner, 0);
    vec4 value;
    UNROLLED (uint i = 0; i < 4; i++) {
        at.w = min(4 * quad + i, launch.cols - 1);
        value[i] = source(at.x * launch.outer_stride + at.y * launch.middle_stride + at.z * launch.inner_stride + at.w * launch.col_stride,
                          at[SOURCE_COLUMN]);
    }
    epilogue(row, quad, value);
}
