// PyTorch's AdamW, in place, over a group of many tensors at once.
//
// Reads      gradient, hyper, and the state that adamw_prepare left
// Updates    weight and both moments; with NARROW_COPY, also the weights' copy in 16 bits
#include "operands.glsl"

#include "optimizer.glsl"
#include "per_quad.glsl"

void main()
{
    uint row, quad;
    const vec4 progress = state(PROGRESS, 0);
    if (!locate(row, quad) || progress.z == 0)
        return;
    const vec4 rates = hyper(RATES, 0);
    const float rate = rates.x * launch.lr_scale, epsilon = rates.z;
    const float decay = launch.decays != 0 ? rates.y : 0;
    const vec2 blend = hyper(BETAS, 0).xy;

    const vec4 g = gradient(row, quad) * progress.z;
    const vec4 m = mix(mean(row, quad), g, blend.x);
    const vec4 v = mix(square(row, quad), g * g, blend.y);
    const vec4 change = m * (rate / progress.x) / (sqrt(v * (1 / progress.y)) + epsilon);
    const vec4 updated = weight(row, quad) * (1 - rate * decay) - change;
    next_weight(row, quad, updated);
#ifdef NARROW_COPY
    narrow_weight(row, quad, updated);
#endif
    next_mean(row, quad, m);
    next_square(row, quad, v);
}
