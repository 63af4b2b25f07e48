// Nothing but products on the matrix units, PRODUCTS in each iteration.
//
// Writes     sink, only so that the compiler cannot drop the work
#include "operands.glsl"
#include "generated/engine"

layout(local_size_x = 128) in;

const uint OCTETS = 512, PITCH = MATRIX_K / 8 + 1;
shared uvec4 tiles[OCTETS];

// Each product is another, and each iteration loads one operand, or a compiler could do them only once.
void main()
{
    for (uint i = gl_LocalInvocationIndex; i < OCTETS; i += gl_WorkGroupSize.x)
        tiles[i] = uvec4(packHalf2x16(vec2(launch.factor * float(i) / float(OCTETS))));
    barrier();

    MatrixB others[PRODUCTS];
    MatrixSum sums[PRODUCTS];
    UNROLLED (uint i = 0; i < PRODUCTS; i++) {
        load_b(others[i], tiles, 4 * i, PITCH, false);
        sums[i] = zero_sums();
    }
    for (uint iteration = 0; iteration < launch.iterations; iteration++) {
        MatrixA own;
        load_a(own, tiles, 4 * (iteration % 8), PITCH, false);
        UNROLLED (uint i = 0; i < PRODUCTS; i++)
            sums[i] = multiply_add(own, others[i], sums[i]);
    }

    float total = 0;
    UNROLLED (uint i = 0; i < PRODUCTS; i++)
        UNROLLED (uint e = 0; e < ELEMENTS; e++)
            total += sums[i][e];
    if (total < 0)
        sink(0, 0, vec4(total));
}
