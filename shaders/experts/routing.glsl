// What the kernels of the counting sort share. An item is one choice of one token.
//
// Reads      chosen [tokens, choices]; a value that is no expert counts as the nearest that is
#include "operands.glsl"

#include "indices.glsl"
#include "per_quad.glsl"

uint expert_of(uint item) { return index_below(launch.experts, chosen(item / launch.choices, item % launch.choices)); }
