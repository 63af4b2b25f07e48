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

const uint PRODUCTS = 8;

void main()
{
    const MatrixA a = MatrixA(launch.factor);
    const MatrixB b = MatrixB(launch.factor);
    MatrixSum sums[PRODUCTS];
    UNROLLED (uint i = 0; i < PRODUCTS; i++)
        sums[i] = MatrixSum(float(i));
    for (uint pass = 0; pass < launch.passes; pass++)
        UNROLLED (uint i = 0; i < PRODUCTS; i++)
            sums[i] = coopMatMulAdd(a, b, sums[i]);

    float total = 0;
    UNROLLED (uint i = 0; i < PRODUCTS; i++)
        for (int element = 0; element < sums[i].length(); element++)
            total += sums[i][element];
    if (total < 0)
        sink(0, 0, vec4(total));
}
