// Nothing but multiply-adds, 384 in each iteration, in chains that do not wait for each other.
//
// Writes     sink, only so that the compiler cannot drop the work
#define ARGUMENTS uint iterations; float factor;
#include "operands.glsl"

layout(local_size_x = 128) in;

void main()
{
    const vec4 factor = vec4(launch.factor);
    const vec4 start = vec4(gl_LocalInvocationIndex * 4 + QUAD_LANES);
    vec4 a = start, b = start + 0.25, c = start + 0.5;
    for (uint iteration = 0; iteration < launch.iterations; iteration++) {
        UNROLLED (uint i = 0; i < 32; i++) {
            a = fma(a, factor, factor);
            b = fma(b, factor, factor);
            c = fma(c, factor, factor);
        }
    }
    if (sum_of(a + b + c) < 0)
        sink(0, 0, a);
}
