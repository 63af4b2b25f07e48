// A quantized matrix's values, then the epilogue.
#include "operands.glsl"

#include "per_quad.glsl"
#include "quantized.glsl"

void main()
{
    uint row, quad;
    if (locate(row, quad))
        epilogue(row, quad, weight_quad(row, quad));
}
