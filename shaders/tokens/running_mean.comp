// For each token, the mean of x over the tokens that it sees; then the epilogue. In the ADJOINT,
// each token gathers its share of x from those that see it.
//
// Reads      x [sequences * tokens, cols], which it shows to the epilogue
// Writes     with SUMS, sum_parts [sequences, SUMS * padded cols]
// Dispatch   a workgroup takes QUADS quads of one sequence, and cuts its tokens into RUNS
// Numerics   a fixed order
#include "operands.glsl"

#include "step.glsl"

layout(local_size_x = QUADS * RUNS) in;

shared vec4 run_values[RUNS][QUADS];

uint run = gl_LocalInvocationIndex / QUADS, place = gl_LocalInvocationIndex % QUADS;
uint sequence, quad, real_tokens;
bool causal;

// The sum of the values of the runs before `end`.
vec4 sum_of_runs(vec4 own, uint end)
{
    if (RUNS == 1)
        return end > 0 ? own : vec4(0);
    barrier();
    run_values[run][place] = own;
    barrier();
    vec4 sum = vec4(0);
    for (uint i = 0; i < end; i++)
        sum += run_values[i][place];
    return sum;
}

// The adjoint goes from the last token back.
uint token_at(uint turn) { return ADJOINT ? launch.tokens - 1 - turn : turn; }
uint row_of(uint token) { return sequence * launch.tokens + token; }

// Padding sees the real tokens, and no one sees it.
vec4 if_real(uint token, vec4 value) { return token < real_tokens ? value : vec4(0); }
vec4 over_seen(uint token, vec4 value) { return value / float(causal ? min(token + 1, real_tokens) : real_tokens); }

vec4 term(uint token, vec4 value) { return ADJOINT ? over_seen(token, value) : if_real(token, value); }
vec4 mean(uint token, vec4 sum) { return ADJOINT ? if_real(token, sum) : over_seen(token, sum); }

void main()
{
    const uint quads = quads_of(launch.cols), across = div_up(quads, QUADS);
    sequence = group_index() / across;
    if (sequence >= launch.rows)
        return;
    // Threads past the last quad must still reach the barriers, so they get no tokens.
    quad = group_index() % across * QUADS + place;
    const uint span = div_up(launch.tokens, RUNS), first = run * span;
    const uint end = quad < quads ? min(first + span, launch.tokens) : 0;
    causal = step.causal != 0;
    real_tokens = max(step.lengths[launch.first_row / launch.tokens + sequence], 1);

    vec4 sum = vec4(0);
    if (!causal || run + 1 < RUNS)
        for (uint turn = first; turn < end; turn++)
            sum += term(token_at(turn), x(row_of(token_at(turn)), quad));
    sum = sum_of_runs(sum, causal ? run : RUNS);

#ifdef SUMS
    vec4 sums[SUMS];
    UNROLLED (uint s = 0; s < SUMS; s++)
        sums[s] = vec4(0);
#endif
    for (uint turn = first; turn < end; turn++) {
        const uint token = token_at(turn);
        shown[0] = x(row_of(token), quad);
        sum += causal ? term(token, shown[0]) : vec4(0);
        epilogue(row_of(token), quad, mean(token, sum));
#ifdef SUMS
        UNROLLED (uint s = 0; s < SUMS; s++)
            sums[s] += sum_terms[s];
#endif
    }
#ifdef SUMS
    [[dont_unroll]] for (uint s = 0; s < SUMS; s++) {
        const vec4 whole = sum_of_runs(sums[0], run == 0 ? RUNS : 0);
        UNROLLED (uint i = 1; i < SUMS; i++) // Registers take no variable index.
            sums[i - 1] = sums[i];
        if (run == 0 && quad < quads)
            sum_parts(sequence, s * quads + quad, whole);
    }
#endif
}
