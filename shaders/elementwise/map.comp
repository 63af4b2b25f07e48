// An epilogue by itself.
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (locate(row, quad))
        epilogue(row, quad, vec4(0));
}
