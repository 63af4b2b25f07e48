// y = alpha v + beta attended - gamma C v, where row t of C v is the mean of v over what t sees.
//
// Reads      v and attended [batch, tokens, channels]; weights [3, heads]
// Writes     y, shaped like v
// Numerics   O(tokens) for each channel, in a fixed order
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaping.glsl"

TFVK_OUTPUT(3, y)
TFVK_STEP(4)

void main()
{
    const bool causal = tfvk_causal();
    const uint length = tfvk_length(), first = run_start(run()), end = run_start(run() + 1);
    float own = 0;
    for (uint t = first; t < min(end, length); t++)
        own += v[at(t)];
    float seen = sum_over_runs(vec3(own), 0, causal ? run() : RUNS).x;
    if (!stores())
        return;

    const vec3 w = head_weights();
    for (uint t = first; t < end; t++) {
        const float value = v[at(t)];
        seen += causal && t < length ? value : 0;
        y[at(t)] = w.x * value + w.y * attended[at(t)] - w.z * seen / seen_by(t, causal, length);
    }
}
