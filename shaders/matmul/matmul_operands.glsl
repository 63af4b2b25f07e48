// Reading the operands of a matrix product as fp32, in either form and past ragged edges.
#include "matmul_sides.glsl"

// A quad as it is stored: along k, or along the outer index if the operand is transposed. Only a
// `ragged` load may pass the depth, and there it gives zeros.
vec4 stored_quad(bool which, uint outer, uint k, bool ragged)
{
    const uint near_k = ragged ? min(k, launch.depth - 1) : k;
    const uint row = is_transposed(which) ? near_k : near_outer(which, outer);
    const uint quad = (is_transposed(which) ? near_outer(which, outer) : near_k) >> 2;
    const uvec2 at = side_start(which) / uvec2(1, 4) + uvec2(row, quad);
    const vec4 value = which == A ? a(at.x, at.y) : b(at.x, at.y);
    return mix(vec4(0), value, bvec4(!ragged || k < launch.depth));
}

// Four outer indices at four depths, both from a multiple of 4, as block[depth][outer].
mat4 load_block(bool which, uint outer, uint k, bool ragged)
{
    mat4 block;
    UNROLLED (uint i = 0; i < 4; i++)
        block[i] = is_transposed(which) ? stored_quad(which, outer, k + i, ragged) : stored_quad(which, outer + i, k, ragged);
    return is_transposed(which) ? block : transpose(block);
}

mat4 load_block(bool which, uint outer, uint k) { return load_block(which, outer, k, true); }
