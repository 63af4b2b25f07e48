// cross_entropy.comp for software drivers, which load from one address for all lanes many times
// faster than from an address for each. See include/addresses.glsl.
//
// Dispatch   one subgroup to a row
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "addresses.glsl"
#include "operands.glsl"
#include "step.glsl"
#include "targets.glsl"

const float LOWEST = -3e38;
const uint RUNS = 8, SPAN = RUNS * LANES;

// A NaN passes, since the comparison fails.
float exp_of(float x) { return exp(x < -80 ? -80 : x); }

void main()
{
    const uint row = group_index(), lane = gl_SubgroupInvocationID;
    if (row >= launch.rows)
        return;
    const uint target = target_of(row);
    const uint64_t own_row = logits_address + 4 * uint64_t(row * launch.stride);

    // The last span moves back to stay inside the row, and leaves out what the one before has had.
    const uint last = launch.cols - SPAN;
    float row_max = LOWEST, total = 0;
    for (uint first = 0; first < launch.cols; first += SPAN) {
        const uint start = min(first, last);
        float x[RUNS], higher = row_max;
        UNROLLED (uint i = 0; i < RUNS; i++) {
            x[i] = own_of(floats_from(own_row, start), i * LANES);
            higher = max(higher, x[i]);
        }
        total *= exp_of(row_max - higher);
        row_max = higher;
        UNROLLED (uint i = 0; i < RUNS; i++)
            total += start + i * LANES + lane >= first ? exp_of(x[i] - row_max) : 0;
    }
    const float row_row_max = subgroupMax(row_max), sum = subgroupAdd(total * exp_of(row_max - row_row_max));

    const bool counts = target < launch.cols;
    const uint safe_target = min(target, launch.cols - 1);
    const float chosen = logits(row, safe_target / 4)[safe_target % 4];
    if (lane == 0)
        losses(row, 0, vec4(counts ? log(sum) + (row_row_max - chosen) : 0, 0, 0, 0));
    if (!WITH_GRADIENT) {
        if (lane == 0)
            gradient_or_hits(row, 0, vec4(counts && chosen >= row_row_max, 0, 0, 0));
        return;
    }

    const float weight = counts ? step.loss_weight * loss_scale(0, 0).x : 0, share = weight / sum;
    const uint64_t result_row = gradient_address + 4 * uint64_t(row * launch.stride);
    const uint whole = launch.cols / SPAN * SPAN;
    for (uint first = 0; first < whole; first += SPAN) {
        float x[RUNS];
        UNROLLED (uint i = 0; i < RUNS; i++)
            x[i] = own_of(floats_from(own_row, min(first, last)), i * LANES);
        UNROLLED (uint i = 0; i < RUNS; i++)
            Results(result_row + 4 * uint64_t(first + lane)).at[i * LANES] =
                exp_of(x[i] - row_row_max) * share - (first + i * LANES + lane == target ? weight : 0);
    }
    for (uint quad = whole / 4 + lane; quad < quads_of(launch.cols); quad += LANES) {
        const vec4 wanted = vec4(equal(4 * quad + QUAD_LANES, uvec4(target)));
        const vec4 likelihood = exp(max(logits(row, quad) - row_row_max, -80));
        gradient_or_hits(row, quad, padded(likelihood * share - wanted * weight, quad));
    }
}
