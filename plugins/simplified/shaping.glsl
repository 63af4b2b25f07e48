// What both shaping kernels share. A workgroup takes 16 channels of one batch row, and cuts its
// tokens into 8 runs, so that a running sum along them is not one thread's work alone.
#include "tfvk/kernel.glsl"

const uint CHANNELS = 16, RUNS = 8;
layout(local_size_x = CHANNELS, local_size_y = RUNS) in;

TFVK_CONSTANTS(uint tokens; uint channels; uint heads;)
TFVK_INPUT(0, v)
TFVK_INPUT(1, attended)
TFVK_INPUT(2, weights)

shared vec3 run_values[RUNS][CHANNELS];

uint run() { return gl_LocalInvocationID.y; }
uint run_start(uint index) { return min(index * ((tokens + RUNS - 1) / RUNS), tokens); }

// Threads past the last channel must still reach the barriers: they repeat it, and store nothing.
uint unclamped_channel() { return tfvk_group() * CHANNELS + gl_LocalInvocationID.x; }
uint channel() { return min(unclamped_channel(), channels - 1); }
bool stores() { return unclamped_channel() < channels; }

// Worked out once: a software driver would read the constants again in every pass of a loop.
uint origin = tfvk_row() * tokens * channels + channel(), pitch = channels;

uint at(uint token) { return origin + token * pitch; }

// alpha, beta and gamma
vec3 head_weights()
{
    const uint head = channel() / (channels / heads);
    return vec3(weights[head], weights[heads + head], weights[2 * heads + head]);
}

// The sum of the values that the runs from `first` up to `end` bring for this channel.
vec3 sum_over_runs(vec3 value, uint first, uint end)
{
    barrier();
    run_values[run()][gl_LocalInvocationID.x] = value;
    barrier();
    vec3 sum = vec3(0);
    for (uint i = first; i < end; i++)
        sum += run_values[i][gl_LocalInvocationID.x];
    return sum;
}

// How many tokens a token sees.
float seen_by(uint token, bool causal, uint length) { return float(causal ? min(token + 1, length) : length); }
