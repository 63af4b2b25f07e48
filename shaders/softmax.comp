// The softmax of each row of x [rows, cols], then the epilogue.
#include "operands.glsl"

#include "per_row.glsl"

const float LOWEST = -3e38;

vec4 scores(uint row, uint quad) { return mix(vec4(LOWEST), x(row, quad), within(quad, launch.cols)); }
vec4 weights(uint row, uint quad, float peak) { return padded(exp(x(row, quad) - peak), quad); }

void main()
{
    const uint row = team_row();
    vec4 peaks = vec4(LOWEST), totals = vec4(0);
    EACH_QUAD(quad)
        peaks = max(peaks, scores(row, quad));
    const float peak = team_max(max_of(peaks));
    EACH_QUAD(quad)
        totals += weights(row, quad, peak);
    const float total = team_sum(sum_of(totals));
    if (team_stores())
        EACH_QUAD(quad)
            epilogue(row, quad, weights(row, quad, peak) / total);
}
