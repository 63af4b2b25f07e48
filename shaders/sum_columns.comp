// Reads x [rows, cols], and writes the sum of each row to total [rows, 1].
#include "operands.glsl"

#include "per_row.glsl"

void main()
{
    const uint row = team_row();
    vec4 partial = vec4(0);
    EACH_QUAD(quad)
        partial += x(row, quad);
    const float sum = team_sum(vec2(sum_of(partial), 0)).x;
    if (team_stores() && team_member() == 0)
        total(row, 0, vec4(sum, 0, 0, 0));
}
