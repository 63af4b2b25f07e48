// Nothing but multiply-adds, in chains that do not wait for each other.
//
// Writes     sink, only so that the compiler cannot drop the work
// Constants  CHAINS of four lanes, each with STEPS multiply-adds in an iteration; FUSED asks for fma
#include "operands.glsl"

layout(local_size_x = 128) in;

void main()
{
    const vec4 factor = vec4(launch.factor);
    vec4 chains[CHAINS];
    UNROLLED (uint c = 0; c < CHAINS; c++)
        chains[c] = vec4(gl_LocalInvocationIndex * 4 + QUAD_LANES) + float(c) / float(CHAINS);
    for (uint iteration = 0; iteration < launch.iterations; iteration++)
        UNROLLED (uint i = 0; i < STEPS; i++)
            UNROLLED (uint c = 0; c < CHAINS; c++)
                chains[c] = FUSED ? fma(chains[c], factor, factor) : chains[c] * factor + factor;

    vec4 total = vec4(0);
    UNROLLED (uint c = 0; c < CHAINS; c++)
        total += chains[c];
    if (sum_of(total) < 0)
        sink(0, 0, total);
}
