// The gradients of shaping.comp. With u = C^T dy, in which each token gathers the shares of those
// that see it:
//     dv = alpha dy - gamma u        dattended = beta dy
//     dalpha = dy . v                dbeta = dy . attended        dgamma = -u . v
//
// Writes     dv and dattended, shaped like v; dweights [batch, 3, channels], summed over tokens
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaping.glsl"

TFVK_INPUT(3, dy)
TFVK_OUTPUT(4, dv)
TFVK_OUTPUT(5, dattended)
TFVK_OUTPUT(6, dweights)
TFVK_STEP(7)

void main()
{
    const bool causal = tfvk_causal();
    const uint length = tfvk_length(), first = run_start(run()), end = run_start(run() + 1);
    float own = 0;
    for (uint t = first; t < end; t++)
        own += dy[at(t)] / seen_by(t, causal, length);
    float gathered = sum_over_runs(vec3(own), causal ? run() + 1 : 0, RUNS).x;

    const vec3 w = head_weights();
    vec3 products = vec3(0);
    for (uint t = stores() ? end : first; t-- > first;) {
        const float gradient = dy[at(t)], value = v[at(t)];
        gathered += causal ? gradient / seen_by(t, causal, length) : 0;
        const float u = t < length ? gathered : 0;
        dv[at(t)] = w.x * gradient - w.z * u;
        dattended[at(t)] = w.y * gradient;
        products += vec3(gradient * value, gradient * attended[at(t)], -u * value);
    }

    const vec3 totals = sum_over_runs(products, 0, RUNS);
    if (stores() && run() < 3)
        dweights[(tfvk_row() * 3 + run()) * channels + channel()] = totals[run()];
}
