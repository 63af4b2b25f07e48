// Each row's cross-entropy and, with it, the gradient of the weighted sum of them all.
//
// Reads      logits [rows, cols]; targets, an id for each row, of which those past cols are ignored;
//            loss_scale [1]
// Writes     losses [rows, 1]; gradient [rows, cols], which may be the logits' own memory;
//            or, in its place, hits [rows, 1]: 1 where no logit is above the target's
#define ARGUMENTS uint first_target;
#include "operands.glsl"

#include "per_row.glsl"
#include "step.glsl"

const float LOWEST = -3e38;

// A NaN passes, since the comparison fails.
vec4 exp_of(vec4 x) { return exp(mix(x, vec4(-100), lessThan(x, vec4(-100)))); }

void main()
{
    const uint row = team_row();
    const uint target = targets(0, launch.first_target + launch.first_row + row);

    // One loop finds the peak and the sum of exponentials, by rescaling as the peak rises.
    float peak = LOWEST, total = 0, chosen = 0;
    EACH_QUAD(quad) {
        const vec4 x = mix(vec4(LOWEST), logits(row, quad), within(quad, launch.cols));
        const float higher = max(peak, max(max(x.x, x.y), max(x.z, x.w)));
        total = total * exp_of(vec4(peak - higher)).x + sum_of(exp_of(x - higher));
        peak = higher;
        chosen += sum_of(mix(vec4(0), x, equal(4 * quad + QUAD_LANES, uvec4(target))));
    }
    const float row_peak = team_max(vec2(peak)).x;
    const vec2 sums = team_sum(vec2(total * exp_of(vec4(peak - row_peak)).x, chosen));
    if (!team_stores())
        return;

    const bool counts = target < launch.cols;
    if (team_member() == 0)
        losses(row, 0, vec4(counts ? log(sums.x) + (row_peak - sums.y) : 0, 0, 0, 0));
    if (!WITH_GRADIENT) {
        if (team_member() == 0)
            gradient_or_hits(row, 0, vec4(counts && sums.y >= row_peak, 0, 0, 0));
        return;
    }
    const float weight = counts ? step.loss_weight * loss_scale(0, 0).x : 0;
    EACH_QUAD(quad) {
        const vec4 wanted = vec4(equal(4 * quad + QUAD_LANES, uvec4(target)));
        const vec4 likelihood = exp_of(logits(row, quad) - row_peak) / sums.x;
        gradient_or_hits(row, quad, padded((likelihood - wanted) * weight, quad));
    }
}
