// Reading the operands of a matrix product, in either form and past ragged edges.
#include "half.glsl"

layout(constant_id = 0) const bool A_TRANSPOSED = false;
layout(constant_id = 1) const bool B_TRANSPOSED = false;

INPUT(0, a)
INPUT(1, b)

const bool A = true, B = false;

bool is_transposed(bool which) { return which == A ? A_TRANSPOSED : B_TRANSPOSED; }

// A quad as it is stored: along k, or along the outer index if the operand is transposed. Past
// the depth it is zero. Past the outer size it repeats the edge, for results that are dropped.
vec4 stored_quad(bool which, uint outer, uint k)
{
    const uint size = which == A ? launch.rows : launch.cols;
    const uint near_outer = min(outer, size - 1), near_k = min(k, launch.depth - 1);
    const uint row = is_transposed(which) ? near_k : near_outer;
    const uint quad = (is_transposed(which) ? near_outer : near_k) >> 2;
    const vec4 value = which == A ? a(row, quad) : b(row, quad);
    return mix(vec4(0), value, bvec4(k < launch.depth));
}

// Four outer indices at four depths, both from a multiple of 4, as block[depth][outer].
mat4 load_block(bool which, uint outer, uint k)
{
    mat4 block;
    UNROLLED (uint i = 0; i < 4; i++)
        block[i] = is_transposed(which) ? stored_quad(which, outer, k + i) : stored_quad(which, outer + i, k);
    return is_transposed(which) ? block : transpose(block);
}
