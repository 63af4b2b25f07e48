// One FACT for each token, then the epilogue.
//
// Reads      ids, which for TARGET are the targets; a token with none gets -1
#include "operands.glsl"

#include "per_quad.glsl"
#include "step.glsl"

const uint ID = 0, POSITION = 1, IS_REAL = 2, TARGET = 3, ENDS_DOCUMENT = 4, STEP_NUMBER = 5, LOSS_WEIGHT = 6;

float fact_of(uint token)
{
    const uint position = step.position + token % launch.tokens;
    switch (FACT) {
    case POSITION: return position;
    case IS_REAL: return float(position < step.lengths[token / launch.tokens]);
    case ENDS_DOCUMENT: return float(ids(0, token) == step.separator);
    case STEP_NUMBER: return step.number;
    case LOSS_WEIGHT: return step.loss_weight;
    default: return int(ids(0, token));
    }
}

void main()
{
    uint row, quad;
    if (locate(row, quad))
        epilogue(row, quad, vec4(fact_of(launch.first_row + row)));
}
