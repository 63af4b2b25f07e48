// Lays out an operand for matmul_packed.comp, in fp32.
//
// Reads      a [rows, depth], or [depth, rows] if A_TRANSPOSED
// Writes     without PANELS, [rows, depth]. With them, for each panel of 4 * LANES rows, all its
//            depths in turn, up to a multiple of 16 with zeros: [panels, depths, 4, LANES], where
//            row 4 * lane + i of the panel is at [i, lane]
// Dispatch   a thread to 16 rows at 4 depths
#include "operands.glsl"

#define b a // There is only the one operand.
#include "matmul_operands.glsl"

layout(local_size_x = 128) in;

void main()
{
    const uint depths = PANELS ? 16 * div_up(launch.depth, 16) : 4 * quads_of(launch.depth);
    const uvec2 counts = uvec2(PANELS ? div_up(launch.rows, 4 * LANES) * LANES / 4 : div_up(launch.rows, 16), depths / 4);
    const uint index = group_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    if (index >= counts.x * counts.y)
        return;
    const uint part = index / counts.y, k = 4 * (index % counts.y);

    mat4 blocks[4];
    UNROLLED (uint i = 0; i < 4; i++)
        blocks[i] = load_block(A, 16 * part + 4 * i, k);
    UNROLLED (uint i = 0; i < 4; i++) {
        UNROLLED (uint j = 0; j < 4; j++) {
            if (PANELS)
                packed(4 * part / LANES * depths + k + i, j * LANES / 4 + part % (LANES / 4),
                       vec4(blocks[0][i][j], blocks[1][i][j], blocks[2][i][j], blocks[3][i][j]));
            else if (16 * part + 4 * i + j < launch.rows)
                packed(16 * part + 4 * i + j, k / 4, transpose(blocks[i])[j]);
        }
    }
}
