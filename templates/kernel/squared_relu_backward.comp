// dx = 2 max(x, 0) dy
#version 460
#extension GL_GOOGLE_include_directive : require
#include "tfvk/kernel.glsl"

layout(local_size_x = 128) in;

TFVK_CONSTANTS(uint count;)
TFVK_INPUT(0, x)
TFVK_INPUT(1, dy)
TFVK_OUTPUT(2, dx)

void main()
{
    const uint element = tfvk_group() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (element >= count)
        return;
    const uint i = tfvk_row() * count + element;
    dx[i] = 2 * max(x[i], 0) * dy[i];
}
