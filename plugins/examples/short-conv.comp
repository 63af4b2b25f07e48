// y[t] = sum over j of weights[j] * x[t - j], for each channel. It only looks back, so it never
// sees a later token or padding.
//
// Reads      x [batch, kept_tokens, channels], in which the new tokens start at tfvk_position()
// Writes     y [batch, tokens, channels]
#version 460
#extension GL_GOOGLE_include_directive : require
#include "short-conv.glsl"

TFVK_OUTPUT(2, y)
TFVK_STEP(3)

void main()
{
    const uint token = thread() / channels;
    if (token >= tokens)
        return;
    // The padding of a prompt's last piece can pass the end of the history.
    const uint position = min(tfvk_position() + token, kept_tokens - 1);
    float sum = 0;
    for (uint back = 0; back < taps && back <= position; back++)
        sum += tap(back) * x[at(position - back, kept_tokens)];
    y[at(token, tokens)] = sum;
}
