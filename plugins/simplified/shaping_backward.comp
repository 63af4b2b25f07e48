// The gradients of shaping.comp. With u = C^T dy, in which each token gathers the shares of those
// that see it:
//     dv = alpha dy - gamma u        dattended = beta dy
//     dalpha = dy . v                dbeta = dy . attended        dgamma = -u . v
//
// Writes     dv and dattended, shaped like v; dweights [batch, 3, heads * d_head], summed over tokens
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaping.glsl"

TFVK_QUAD_INPUT(3, dy)
TFVK_QUAD_OUTPUT(4, dv)
TFVK_QUAD_OUTPUT(5, dattended)
TFVK_OUTPUT(6, dweights)
TFVK_STEP(7)

void main()
{
    const bool causal = tfvk_causal();
    const uint length = tfvk_length(), first = run_start(run(), tokens), end = run_start(run() + 1, tokens);

    vec4 own = vec4(0);
    for (uint t = first; t < end; t++)
        own += dy[at(t)] * share_of(t, causal, length);
    leave(0, own);
    barrier();
    vec4 gathered = sum_over_runs(0, causal ? run() + 1 : 0, RUNS);
    barrier();

    const vec4 alpha = head_weights(ALPHA), beta = head_weights(BETA), gamma = head_weights(GAMMA);
    vec4 dalpha = vec4(0), dbeta = vec4(0), dgamma = vec4(0);
    for (uint t = stores() ? end : first; t-- > first;) {
        const vec4 gradient = dy[at(t)], value = v_at(t);
        gathered += causal ? gradient * share_of(t, causal, length) : vec4(0);
        const vec4 u = t < length ? gathered : vec4(0);
        dv[at(t)] = alpha * gradient - gamma * u;
        dattended[at(t)] = beta * gradient;
        dalpha += gradient * value;
        dbeta += gradient * attended[at(t)];
        dgamma -= u * value;
    }
    leave(ALPHA, dalpha);
    leave(BETA, dbeta);
    leave(GAMMA, dgamma);
    barrier();
    if (!stores() || run() > GAMMA)
        return;

    const vec4 total = sum_over_runs(run(), 0, RUNS);
    const uint channels = heads * d_head;
    for (uint i = 0; i < 4 && 4 * quad() + i < channels; i++)
        dweights[(tfvk_row() * 3 + run()) * channels + 4 * quad() + i] = total[i];
}
