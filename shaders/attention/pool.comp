// The mean of each block of tokens, then the epilogue. Its ADJOINT shares each block's value out.
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint blocks = div_up(launch.tokens, launch.block), first = row % blocks * launch.block;
    vec4 sum = vec4(0);
    if (ADJOINT)
        sum = x(row / launch.tokens * blocks + row % launch.tokens / launch.block, quad);
    else
        for (uint token = first; token < min(first + launch.block, launch.tokens); token++)
            sum += x(row / blocks * launch.tokens + token, quad);
    epilogue(row, quad, sum / launch.block);
}
