// h[t] = a[t] * h[t - 1] + b[t], where a is 1 unless it is GATED. A thread takes one run of tokens,
// from the last back if it is REVERSED.
//
// Reads      a and b [batch * tokens, cols]
//            if CARRIED, ends [batch * runs, cols], which is h at the end of each run
//            if RESUMED, state [batch * kept, cols], a ring with h for the tokens before these
// Writes     h, through the epilogue; or as a SUMMARY, run_a and run_b [batch * runs, cols], which
//            take h across a whole run in one step
#include "operands.glsl"

#include "per_quad.glsl"
#ifdef RESUMED
#include "step.glsl"
#endif

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint runs = div_up(launch.tokens, launch.run_length), sequence = row / runs;
    const uint start = row % runs * launch.run_length;
    vec4 h = vec4(0), gates = vec4(1);
#if defined(CARRIED)
    if (start > 0)
        h = ends(row - 1, quad);
#elif defined(RESUMED)
    if (step.position > 0)
        h = state(sequence * launch.kept + (step.position - 1) % launch.kept, quad);
#endif

    for (uint t = start; t < min(start + launch.run_length, launch.tokens); t++) {
        const uint token = sequence * launch.tokens + (REVERSED ? launch.tokens - 1 - t : t);
#ifdef GATED
        const vec4 gate = a(token, quad);
        h *= gate;
        gates *= gate;
#endif
        h += b(token, quad);
#ifndef SUMMARY
        epilogue(token, quad, h);
#endif
    }

#ifdef SUMMARY
    run_b(row, quad, h);
#ifdef GATED
    run_a(row, quad, gates);
#endif
#endif
}
