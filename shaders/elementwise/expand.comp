// Broadcasts a tensor of up to four dimensions, then the epilogue.
//
// Reads      source, whose rows advance by a stride along each of the result's three leading dimensions;
//            a stride of 0 repeats, and so does a source of one column
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint whole_row = launch.first_row + row;
    const uint source_row = whole_row / (launch.middle * launch.inner) * launch.outer_stride +
                            whole_row / launch.inner % launch.middle * launch.middle_stride +
                            whole_row % launch.inner * launch.inner_stride;
    const bool one_column = launch.source_cols == 1;
    const vec4 value = source(source_row, one_column ? 0 : quad);
    epilogue(row, quad, one_column ? value.xxxx : value);
}
