// include/norm_backward.glsl at any width, with a team for each row and no column sums.
#include "norm_backward.glsl"

void main()
{
    const uint row = team_row();
    const vec2 moments = stats(row, 0).xy;
    vec2 terms = vec2(0);
    EACH_QUAD(quad)
        terms += mean_terms(x(row, quad), dy(row, quad) * weight(0, quad), moments);
    const vec2 means = team_sum(terms) / float(launch.cols);
    if (team_stores())
        EACH_QUAD(quad)
            finish_quad(row, quad, x(row, quad), dy(row, quad), weight(0, quad), moments, means);
}
