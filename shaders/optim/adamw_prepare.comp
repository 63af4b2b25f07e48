// Decides a step from the gradients' sum of squares: whether to take it, and by what factor to
// unscale and clip them. With DYNAMIC_SCALE an overflow halves the loss scale, and a long run
// without one doubles it.
//
// Dispatch   one thread
// Numerics   the bias corrections are running sums, since drivers' `pow` is too coarse
#include "operands.glsl"

#include "optimizer.glsl"

layout(local_size_x = 1) in;

const float STEPS_TO_GROW = 2000, MAX_SCALE = 16777216;

// By the bits, since a compiler may assume that there are no NaNs.
bool is_finite(float x) { return (floatBitsToUint(x) & 0x7f800000u) != 0x7f800000u; }

void main()
{
    vec2 scaling = state(SCALING, 0).xy, corrections = state(PROGRESS, 0).xy;
    const float sum = squares(0, 0).x, norm = sqrt(sum) / scaling.x, clip = hyper(RATES, 0).w;
    float factor = 0;
    if (is_finite(sum)) {
        factor = (clip > 0 ? min(1, clip / (norm + 1e-6)) : 1) / scaling.x;
        corrections += (1 - corrections) * hyper(BETAS, 0).xy;
    }
    if (DYNAMIC_SCALE) {
        scaling.y += 1;
        if (!is_finite(sum))
            scaling = vec2(max(scaling.x / 2, 1), 0);
        else if (scaling.y >= STEPS_TO_GROW)
            scaling = vec2(min(scaling.x * 2, MAX_SCALE), 0);
    }
    next_state(SCALING, 0, vec4(scaling, 0, 0));
    next_state(PROGRESS, 0, vec4(corrections, factor, norm));
}
