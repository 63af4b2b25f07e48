// The matrix product for software drivers, where loads cost more than arithmetic.
//
// Dispatch   one subgroup to a square tile, four lanes' worth on a side; no shared memory
// Method     each lane owns four columns of every row. It fetches its own quads of B and a
//            different part of A, which shuffles with a constant index hand round.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "matmul.glsl"

layout(local_size_x_id = 2) in;
layout(constant_id = 3) const uint BLOCKS_PER_PASS = 2;

const uint LANES = gl_WorkGroupSize.x, TILE = 4 * LANES;

void main()
{
    const uvec2 corner = locate_tile(uvec2(TILE));
    const uint lane = gl_SubgroupInvocationID;
    vec4 sums[TILE];
    UNROLLED (uint i = 0; i < TILE; i++)
        sums[i] = vec4(0);

    for (uint k = 0; k < launch.depth; k += 4 * BLOCKS_PER_PASS) {
        mat4 from_a[BLOCKS_PER_PASS], from_b[BLOCKS_PER_PASS];
        UNROLLED (uint block = 0; block < BLOCKS_PER_PASS; block++) {
            from_a[block] = load_block(A, corner.x + 4 * lane, k + 4 * block);
            from_b[block] = load_block(B, corner.y + 4 * lane, k + 4 * block);
            UNROLLED (uint d = 0; d < 4; d++) {
                from_a[block][d] = narrow(from_a[block][d]);
                from_b[block][d] = narrow(from_b[block][d]);
            }
        }
        UNROLLED (uint i = 0; i < TILE; i++)
            UNROLLED (uint block = 0; block < BLOCKS_PER_PASS; block++)
                UNROLLED (uint d = 0; d < 4; d++)
                    sums[i] += subgroupShuffle(from_a[block][d][i % 4], i / 4) * from_b[block][d];
    }
    UNROLLED (uint i = 0; i < TILE; i++)
        finish_if_inside(corner.x + i, corner.y / 4 + lane, sums[i]);
}
