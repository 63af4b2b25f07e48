// A norm's gradient with respect to x, then the epilogue. With n the normed x, r the reciprocal
// deviation and g = dy * weight:
//     dx = r * (g - mean(g) - n * mean(g * n))        means run along a row; RMSNorm has no mean(g)
//
// Reads      x and dy [rows, cols], weight [cols], stats [rows, 2] from the forward pass
#include "operands.glsl"

#include "per_row.glsl"

void main()
{
    const uint row = team_row();
    const vec2 moments = stats(row, 0).xy;
    vec4 plain = vec4(0), weighted = vec4(0);
    EACH_QUAD(quad) {
        const vec4 g = dy(row, quad) * weight(0, quad);
        plain += g;
        weighted += g * (x(row, quad) - moments.x) * moments.y;
    }
    const vec2 means = team_sum(vec2(CENTRED ? sum_of(plain) : 0, sum_of(weighted))) / float(launch.cols);
    if (!team_stores())
        return;

    EACH_QUAD(quad) {
        const vec4 normed = (x(row, quad) - moments.x) * moments.y;
        epilogue(row, quad, moments.y * (dy(row, quad) * weight(0, quad) - means.x - normed * means.y));
    }
}
