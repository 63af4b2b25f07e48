// y = max(x, 0)^2, over the `count` elements of each batch row.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "tfvk/kernel.glsl"

layout(local_size_x = 128) in;

TFVK_CONSTANTS(uint count;)
TFVK_INPUT(0, x)
TFVK_OUTPUT(1, y)

void main()
{
    const uint element = tfvk_group() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (element >= count)
        return;
    const uint i = tfvk_row() * count + element;
    y[i] = max(x[i], 0) * x[i];
}
