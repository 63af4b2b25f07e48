// Each row's squared error and, with it, the gradient of the weighted sum of them all.
//
// Reads      logits [rows, 1]; targets, a float's bits for each row, or all ones to ignore it;
//            loss_scale [1]
// Writes     losses [rows, 1]; gradient [rows, 1], which may be the logits' own memory, or zeros
#include "operands.glsl"

#include "per_row.glsl"
#include "step.glsl"
#include "targets.glsl"

void main()
{
    const uint row = team_row();
    if (!team_stores() || team_member() != 0)
        return;
    const uint target = target_of(row);
    const float error = target == ~0u ? 0 : logits(row, 0).x - uintBitsToFloat(target);
    const float weight = WITH_GRADIENT ? step.loss_weight * loss_scale(0, 0).x : 0;
    losses(row, 0, vec4(error * error, 0, 0, 0));
    gradient_or_hits(row, 0, vec4(2 * error * weight, 0, 0, 0));
}
