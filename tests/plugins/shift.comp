// y = scale * (x + the token `offset` away), or 0 where there is none. It skips element `hole`.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "tfvk/kernel.glsl"

layout(local_size_x = 128) in;

TFVK_CONSTANTS(uint count; int offset; float scale; uint hole;)
TFVK_INPUT(0, x)
TFVK_OUTPUT(1, y)

void main()
{
    const uint own = tfvk_group() * 128 + gl_LocalInvocationID.x, other = own + offset, row = tfvk_row() * count;
    if (own < count && own != hole)
        y[row + own] = scale * (x[row + own] + (other < count ? x[row + other] : 0));
}
