// Copies each sequence's new tokens to the step's position among all its tokens.
//
// Reads      fresh [batch * tokens, cols]
// Updates    kept [batch * capacity, cols]; padding that would pass the capacity is dropped
#define ARGUMENTS uint tokens; uint capacity;
#include "operands.glsl"
#include "per_quad.glsl"
#include "step.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint position = step.position + row % launch.tokens;
    if (position < launch.capacity)
        kept(row / launch.tokens * launch.capacity + position, quad, fresh(row, quad));
}
