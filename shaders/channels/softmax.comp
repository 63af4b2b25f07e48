// The softmax of each row of x [rows, cols], then the epilogue.
#include "operands.glsl"

#include "per_row.glsl"

const float LOWEST = -3e38;

vec4 scores(uint row, uint quad) { return mix(vec4(LOWEST), x(row, quad), within(quad, launch.cols)); }
vec4 weights(uint row, uint quad, float row_max) { return padded(exp(x(row, quad) - row_max), quad); }

void main()
{
    const uint row = team_row();
    vec4 row_maxima = vec4(LOWEST), totals = vec4(0);
    EACH_QUAD(quad)
        row_maxima = max(row_maxima, scores(row, quad));
    const float row_max = team_max(max_of(row_maxima));
    EACH_QUAD(quad)
        totals += weights(row, quad, row_max);
    const float total = team_sum(sum_of(totals));
    if (team_stores())
        EACH_QUAD(quad)
            epilogue(row, quad, weights(row, quad, row_max) / total);
}
