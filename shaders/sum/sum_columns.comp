// Sums each row of x [rows, cols], then the epilogue, whose result is [rows, 1].
#include "operands.glsl"

#include "per_row.glsl"

void main()
{
    const uint row = team_row();
    vec4 partial = vec4(0);
    EACH_QUAD(quad)
        partial += x(row, quad);
    const float sum = team_sum(sum_of(partial));
    launch.cols = 1;
    if (team_stores() && team_member() == 0)
        epilogue(row, 0, vec4(sum, 0, 0, 0));
}
