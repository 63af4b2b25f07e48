// Nothing but products on the matrix units, 8 in each pass.
//
// Writes     sink, only so that the compiler cannot drop the work
#version 460
#extension GL_GOOGLE_include_directive : require
#include "cooperative.glsl"
#define ARGUMENTS uint passes; float factor;
#include "operands.glsl"

layout(local_size_x = 128) in;
OUTPUT(0, sink)

const uint PRODUCTS = 8, QUADS = 1024;
shared f16vec4 operands[QUADS];

// Each product is another, and each pass loads one operand, or a compiler could do them only once.
void main()
{
    for (uint i = gl_LocalInvocationIndex; i < QUADS; i += gl_WorkGroupSize.x)
        operands[i] = f16vec4(launch.factor * float(i) / float(QUADS));
    barrier();

    MatrixB others[PRODUCTS];
    MatrixSum sums[PRODUCTS];
    UNROLLED (uint i = 0; i < PRODUCTS; i++) {
        coopMatLoad(others[i], operands, 8 * i, MATRIX_N / 4 + ROW_PADDING, BY_ROWS);
        sums[i] = MatrixSum(0);
    }
    for (uint pass = 0; pass < launch.passes; pass++) {
        MatrixA own;
        coopMatLoad(own, operands, 8 * (pass % 8), MATRIX_K / 4 + ROW_PADDING, BY_ROWS);
        UNROLLED (uint i = 0; i < PRODUCTS; i++)
            sums[i] = coopMatMulAdd(own, others[i], sums[i]);
    }

    float total = 0;
    UNROLLED (uint i = 0; i < PRODUCTS; i++)
        for (int element = 0; element < sums[i].length(); element++)
            total += sums[i][element];
    if (total < 0)
        sink(0, 0, vec4(total));
}
