// y = alpha v + beta attended - gamma C v, where row t of C v is the mean of v over what t sees.
//
// Reads      attended [batch, tokens, quads]; v [batch, kept_tokens, quads]; weights [3, heads]
// Writes     y, shaped like attended
// Numerics   O(tokens) for each channel, in a fixed order
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaping.glsl"

TFVK_QUAD_OUTPUT(3, y)
TFVK_STEP(4)

vec4 sum_of_v(uint first, uint end)
{
    vec4 sum = vec4(0);
    for (uint t = first; t < end; t++)
        sum += v_at(t);
    return sum;
}

void main()
{
    const bool causal = tfvk_causal();
    const uint length = tfvk_length(), before = tfvk_position();
    const uint first = before + run_start(run(), tokens), end = before + run_start(run() + 1, tokens);

    leave(0, sum_of_v(first, min(end, length)));
    if (before > 0)
        leave(1, sum_of_v(run_start(run(), before), run_start(run() + 1, before)));
    barrier();
    if (!stores())
        return;

    vec4 seen = sum_over_runs(0, 0, causal ? run() : RUNS) + sum_over_runs(1, 0, before > 0 ? RUNS : 0);
    const vec4 alpha = head_weights(ALPHA), beta = head_weights(BETA), gamma = head_weights(GAMMA);
    for (uint t = first; t < end; t++) {
        const vec4 value = v_at(min(t, kept_tokens - 1));
        seen += causal && t < length ? value : vec4(0);
        y[at(t - before)] = alpha * value + beta * attended[at(t - before)] - gamma * seen * share_of(t, causal, length);
    }
}
