// For each token its ID, its POSITION, or else 1 unless it is padding; then the epilogue.
#include "operands.glsl"

#include "per_quad.glsl"
#include "step.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint token = launch.first_row + row, position = step.position + token % launch.tokens;
    const uint fact = ID ? ids(0, token) : POSITION ? position : uint(position < step.lengths[token / launch.tokens]);
    epilogue(row, quad, vec4(fact));
}
