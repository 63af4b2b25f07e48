// The total of the tokens so far, or its transpose. A thread takes one channel.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "tfvk/kernel.glsl"

layout(local_size_x = 1) in;

TFVK_CONSTANTS(uint tokens; uint channels; uint backward;)
TFVK_INPUT(0, x)
TFVK_INPUT(1, first)
TFVK_OUTPUT(2, y)
TFVK_OUTPUT(3, last)
TFVK_STEP(4)

void main()
{
    const uint channel = tfvk_group();
    float total = backward != 0 ? 0 : first[tfvk_row() * channels + channel];
    for (uint i = 0; i < tokens; i++) {
        const uint t = backward != 0 ? tokens - 1 - i : i;
        const uint at = (tfvk_row() * tokens + t) * channels + channel;
        const bool is_real = tfvk_position() + t < tfvk_length();
        total += is_real ? x[at] : 0;
        y[at] = is_real ? total : 0;
    }
    last[tfvk_row() * channels + channel] = total;
}
