// y = alpha v + beta attended - gamma C v, where row t of C v is the mean of v over what t sees.
//
// Reads      v and attended [batch, tokens, quads]; weights [3, heads]
// Writes     y, shaped like v
// Numerics   O(tokens) for each channel, in a fixed order
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaping.glsl"

TFVK_QUAD_OUTPUT(3, y)
TFVK_STEP(4)

void main()
{
    const bool causal = tfvk_causal();
    const uint length = tfvk_length(), first = run_start(run(), tokens), end = run_start(run() + 1, tokens);

    vec4 own = vec4(0);
    for (uint t = first; t < min(end, length); t++)
        own += v[at(t)];
    leave(0, own);
    barrier();
    if (!stores())
        return;

    vec4 seen = sum_over_runs(0, 0, causal ? run() : RUNS);
    const vec4 alpha = head_weights(ALPHA), beta = head_weights(BETA), gamma = head_weights(GAMMA);
    for (uint t = first; t < end; t++) {
        const vec4 value = v[at(t)];
        seen += causal && t < length ? value : vec4(0);
        y[at(t)] = alpha * value + beta * attended[at(t)] - gamma * seen * share_of(t, causal, length);
    }
}
