// Copies each sequence's new tokens to the step's position among those that are kept.
//
// Reads      fresh [batch * tokens, cols]
// Updates    kept [batch * capacity, cols]; unless that is a RING, padding past its end is dropped
#include "operands.glsl"
#include "per_quad.glsl"
#include "ring.glsl"
#include "step.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint position = step.position + row % launch.tokens;
    const uint slot = RING ? ring_slot(position, launch.capacity, launch.pinned) : position;
    if (slot < launch.capacity)
        kept(row / launch.tokens * launch.capacity + slot, quad, fresh(row, quad));
}
