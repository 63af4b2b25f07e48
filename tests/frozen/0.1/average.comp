// The mean over the tokens that each sees, or its transpose. A workgroup takes one token.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "tfvk/kernel.glsl"

layout(local_size_x = 64) in;

TFVK_CONSTANTS(uint tokens; uint kept_tokens; uint channels; uint backward;)
TFVK_INPUT(0, x)
TFVK_OUTPUT(1, y)
TFVK_STEP(2)

float share(uint seer, uint seen)
{
    const uint count = tfvk_causal() ? min(seer + 1, tfvk_length()) : tfvk_length();
    return seen < count ? 1.0 / count : 0;
}

void main()
{
    const uint own = tfvk_position() + tfvk_group(), channel = gl_LocalInvocationID.x;
    if (tfvk_group() >= tokens || channel >= channels)
        return;
    float sum = 0;
    for (uint other = 0; other < kept_tokens; other++)
        sum += (backward != 0 ? share(other, own) : share(own, other)) * x[(tfvk_row() * kept_tokens + other) * channels + channel];
    y[(tfvk_row() * tokens + tfvk_group()) * channels + channel] = sum;
}
