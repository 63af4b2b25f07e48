// LayerNorm, or RMSNorm when not CENTRED: y = (x - mean) / sqrt(variance + eps) * weight + bias.
//
// Reads      x [rows, cols], weight [cols], and bias [cols] if HAS_BIAS
// Writes     y [rows, cols], through the epilogue; stats [rows, 2], the mean and the reciprocal deviation
// Numerics   the variance is a second loop, so a large mean costs no digits
#include "operands.glsl"

#include "per_row.glsl"

float row_mean(vec4 partial) { return team_sum(sum_of(partial)) / float(launch.cols); }

void main()
{
    const uint row = team_row();
    float mean = 0;
    if (CENTRED) {
        vec4 sum = vec4(0);
        EACH_QUAD(quad)
            sum += x(row, quad);
        mean = row_mean(sum);
    }
    vec4 squares = vec4(0);
    EACH_QUAD(quad) {
        const vec4 centred = padded(x(row, quad) - mean, quad);
        squares += centred * centred;
    }
    const float scale = inversesqrt(row_mean(squares) + launch.eps);
    if (!team_stores())
        return;

    EACH_QUAD(quad) {
        vec4 y = (x(row, quad) - mean) * scale * weight(0, quad);
#ifdef HAS_BIAS
        y += bias(0, quad);
#endif
        epilogue(row, quad, y);
    }
    if (team_member() == 0)
        stats(row, 0, vec4(mean, scale, 0, 0));
}
