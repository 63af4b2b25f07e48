// Sums, for each row of the table, the gradients of the tokens that used it; then the epilogue.
//
// Reads      dy, the rows of the tokens from first_token on;
//            token_index, from index_tokens in runtime/compiler/graph/step.h;
//            with CARRIES, carried, the sum over earlier tokens
// Numerics   a fixed order, and no atomics
#include "operands.glsl"

#include "per_quad.glsl"

// The first place in a rising run of `token_index` whose token is at least `token`.
uint lower_bound(uint low, uint high, uint token)
{
    while (low < high) {
        const uint middle = (low + high) / 2;
        if (token_index(0, middle) < token)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint low = token_index(0, launch.first_row + row), high = token_index(0, launch.first_row + row + 1);
    const uint end = lower_bound(low, high, launch.first_token + launch.token_count);
    vec4 sum = vec4(0);
#ifdef CARRIES
    sum = carried(row, quad);
#endif
    for (uint i = lower_bound(low, high, launch.first_token); i < end; i++)
        sum += dy(token_index(0, i) - launch.first_token, quad);
    epilogue(row, quad, sum);
}
