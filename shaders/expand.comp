// Broadcasts a tensor of up to four dimensions, then the epilogue.
//
// Reads      source, whose rows advance by `strides` along the result's three leading dimensions;
//            a stride of 0 repeats, and so does a source of one column
#define ARGUMENTS uint dims[3]; uint strides[3]; bool one_column;
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    uint source_row = 0, rest = launch.first_row + row;
    UNROLLED (int axis = 2; axis >= 0; axis--) {
        source_row += rest % launch.dims[axis] * launch.strides[axis];
        rest /= launch.dims[axis];
    }
    const vec4 value = source(source_row, launch.one_column ? 0 : quad);
    epilogue(row, quad, launch.one_column ? value.xxxx : value);
}
