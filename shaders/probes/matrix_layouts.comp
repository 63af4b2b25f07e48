// Whether a lane holds the same elements of a matrix of sums as of an operand. It makes an operand
// of sums that are all different, and multiplies that by the identity.
//
// Dispatch   one subgroup
// Writes     differences [LANES, 1]: how many of each lane's elements came back changed
#define IN_REGISTERS
const uint THREADS = LANES;
#include "operands.glsl"
#include "half.glsl"
#include "generated/engine"

layout(local_size_x = THREADS) in;

const uint PITCH = MATRIX_K / 8;
shared uvec4 tiles[MATRIX_N * PITCH];

void main()
{
    for (uint i = lane(); i < 4 * MATRIX_N * PITCH; i += LANES) {
        const uint row = i / (4 * PITCH), first = i % (4 * PITCH) * 2;
        tiles[i / 4][i % 4] = pack_pair(vec2(row == first, row == first + 1));
    }
    barrier();
    MatrixB identity;
    load_b(identity, tiles, 0, PITCH, false);

    // Up to 256, which both formats hold exactly.
    MatrixSum numbers = zero_sums();
    UNROLLED (uint e = 0; e < ELEMENTS; e++)
        numbers[e] = 1 + e * LANES + lane();
    const MatrixSum returned = multiply_add(as_operand(numbers), identity, zero_sums());
    float changed = 0;
    UNROLLED (uint e = 0; e < ELEMENTS; e++)
        changed += float(!(abs(returned[e] - numbers[e]) < 0.25));
    differences(lane(), 0, vec4(changed, 0, 0, 0));
}
