// The matrix product for a few rows, where reading B once is all the cost.
//
// Dispatch   a workgroup to 4 x 4 results, whose threads share out the depth; any subgroup size
#include "matmul.glsl"
#include "matmul_operands.glsl"

const uint THREADS = 64;
layout(local_size_x = THREADS) in;

shared vec4 partial[4][THREADS + 1];

void main()
{
    const uvec2 corner = locate_tile(uvec2(4));
    const uint thread = gl_LocalInvocationIndex;
    mat4 sums = mat4(0);
    for (uint k = 4 * thread; k < launch.depth; k += 4 * THREADS) {
        const mat4 from_a = load_block(A, corner.x, k), from_b = load_block(B, corner.y, k);
        UNROLLED (uint d = 0; d < 4; d++)
            sums += outerProduct(from_b[d], from_a[d]);
    }
    UNROLLED (uint row = 0; row < 4; row++)
        partial[row][thread] = sums[row];
    barrier();
    if (thread >= 4)
        return;
    vec4 total = vec4(0);
    for (uint i = 0; i < min(THREADS, quads_of(launch.depth)); i++)
        total += partial[thread][i];
    epilogue_if_inside(corner.x + thread, corner.y / 4, total);
}
