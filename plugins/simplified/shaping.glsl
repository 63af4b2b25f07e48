// What both shaping kernels share. A workgroup takes 8 quads of channels of one batch row, and cuts
// its tokens into 16 runs, so that a running sum along them is not one thread's work alone.
#include "tfvk/kernel.glsl"

const uint QUADS = 8, RUNS = 16;
layout(local_size_x = QUADS, local_size_y = RUNS) in;

TFVK_CONSTANTS(uint tokens; uint quads; uint heads; uint d_head; uint kept_tokens;)
TFVK_QUAD_INPUT(0, v)
TFVK_QUAD_INPUT(1, attended)
TFVK_INPUT(2, weights)

const uint ALPHA = 0, BETA = 1, GAMMA = 2;

// Each thread leaves up to three values here, for the other runs of its quad.
shared vec4 run_values[3][RUNS][QUADS];

uint run() { return gl_LocalInvocationID.y; }
uint run_start(uint index, uint count) { return min(index * ((count + RUNS - 1) / RUNS), count); }

// Threads past the last quad must still reach the barriers: they repeat it, and store nothing.
uint unclamped_quad() { return tfvk_group() * QUADS + gl_LocalInvocationID.x; }
uint quad() { return min(unclamped_quad(), quads - 1); }
bool stores() { return unclamped_quad() < quads; }

// Worked out once: a software driver would read the constants again in every pass of a loop.
uint origin = tfvk_row() * tokens * quads + quad(), pitch = quads;
uint kept_origin = tfvk_row() * kept_tokens * quads + quad();
uint at(uint token) { return origin + token * pitch; }
vec4 v_at(uint position) { return v[kept_origin + position * pitch]; }

vec4 head_weights(uint which)
{
    const uvec4 i = which * heads + min((4 * quad() + uvec4(0, 1, 2, 3)) / d_head, heads - 1);
    return vec4(weights[i.x], weights[i.y], weights[i.z], weights[i.w]);
}

void leave(uint slot, vec4 value) { run_values[slot][run()][gl_LocalInvocationID.x] = value; }

// After a barrier: the sum of what the runs from `first` up to `end` left.
vec4 sum_over_runs(uint slot, uint first, uint end)
{
    vec4 sum = vec4(0);
    for (uint i = first; i < end; i++)
        sum += run_values[slot][i][gl_LocalInvocationID.x];
    return sum;
}

// 1 / how many tokens a token sees.
float share_of(uint token, bool causal, uint length) { return 1 / float(causal ? min(token + 1, length) : length); }
