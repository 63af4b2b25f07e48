// The matrix product for software drivers, where loads cost more than arithmetic.
//
// Dispatch   one subgroup to 4 * LANES rows by WIDTH times as many columns; no shared memory
// Constants  LANES, WIDTH, and the DEPTH of one iteration
// Method     each lane owns WIDTH quads of every row. It fetches its own quads of B and a
//            different part of A, which shuffles with a constant index hand round.
#include "lanes.glsl"

#include "matmul.glsl"
#include "matmul_operands.glsl"

layout(local_size_x = LANES) in;

const uint TILE = 4 * LANES;

void main()
{
    const uvec2 corner = locate_tile(uvec2(TILE, WIDTH * TILE));
    const uint lane = gl_SubgroupInvocationID;
    vec4 sums[WIDTH * TILE];
    UNROLLED (uint i = 0; i < WIDTH * TILE; i++)
        sums[i] = vec4(0);

    for (uint k = 0; k < launch.depth; k += DEPTH) {
        vec4 from_a[DEPTH], from_b[WIDTH * DEPTH];
        UNROLLED (uint first = 0; first < DEPTH; first += 4) {
            const mat4 block = load_block(A, corner.x + 4 * lane, k + first);
            UNROLLED (uint d = 0; d < 4; d++)
                from_a[first + d] = block[d];
        }
        UNROLLED (uint first = 0; first < WIDTH * DEPTH; first += 4) {
            const mat4 block = load_block(B, corner.y + first / DEPTH * TILE + 4 * lane, k + first % DEPTH);
            UNROLLED (uint d = 0; d < 4; d++)
                from_b[first + d] = block[d];
        }
        UNROLLED (uint i = 0; i < TILE; i++) {
            UNROLLED (uint d = 0; d < DEPTH; d++) {
                const float factor = FROM_LANE(from_a[d][i % 4], i / 4, LANES);
                UNROLLED (uint w = 0; w < WIDTH; w++)
                    sums[w * TILE + i] += factor * from_b[w * DEPTH + d];
            }
        }
    }

    // Unrolled whole, the epilogues would take longer to compile than the product. Registers cannot be
    // indexed by a loop, so the sums move down a quarter at a time.
    const uint QUARTER = WIDTH * TILE / 4;
    [[dont_unroll]] for (uint first = 0; first < WIDTH * TILE; first += QUARTER) {
        UNROLLED (uint i = 0; i < QUARTER; i++)
            epilogue_if_inside(corner.x + (first + i) % TILE, corner.y / 4 + (first + i) / TILE * LANES + lane, sums[i]);
        UNROLLED (uint i = 0; i < 3 * QUARTER; i++)
            sums[i] = sums[i + QUARTER];
    }
}
