// dx[t] = sum over j of weights[j] * dy[t + j]        dweights[j] = sum over t of dy[t] * x[t - j]
//
// Writes     dx, shaped like x; dweights [batch, taps, channels], by the first tokens' threads
#version 460
#extension GL_GOOGLE_include_directive : require
#include "short-conv.glsl"

TFVK_INPUT(2, dy)
TFVK_OUTPUT(3, dx)
TFVK_OUTPUT(4, dweights)

void main()
{
    const uint index = thread() / channels;
    if (index < tokens) {
        float sum = 0;
        for (uint ahead = 0; ahead < taps && index + ahead < tokens; ahead++)
            sum += tap(ahead) * dy[at(index + ahead, tokens)];
        dx[at(index, tokens)] = sum;
    }
    if (index < taps) {
        float sum = 0;
        for (uint token = index; token < tokens; token++)
            sum += dy[at(token, tokens)] * x[at(token - index, tokens)];
        dweights[at(index, taps)] = sum;
    }
}
