// A norm's gradient with respect to x, then the epilogue. With n the normed x, r the reciprocal
// deviation and g = dy * weight:
//     dx = r * (g - mean(g) - n * mean(g * n))        means run along a row; RMSNorm has no mean(g)
//
// Reads      x and dy [rows, cols], weight [cols], stats [rows, 2] from the forward pass
// Shows      x, dy and n
#include "operands.glsl"

#include "per_row.glsl"

// A quad's share of the two means, times the number of columns.
vec2 mean_terms(vec4 input_x, vec4 g, vec2 moments)
{
    return vec2(CENTRED ? sum_of(g) : 0, sum_of(g * (input_x - moments.x)) * moments.y);
}

void finish_quad(uint row, uint quad, vec4 input_x, vec4 input_dy, vec4 gain, vec2 moments, vec2 means)
{
    const vec4 normed = (input_x - moments.x) * moments.y;
    shown = vec4[](input_x, input_dy, normed);
    epilogue(row, quad, moments.y * (input_dy * gain - means.x - normed * means.y));
}
