// LayerNorm, or RMSNorm when not CENTRED: y = (x - mean) / sqrt(variance + eps) * weight + bias.
//
// Reads      x [rows, cols], weight [cols], bias [cols]
// Writes     y [rows, cols]; stats [rows, 2], the mean and the reciprocal deviation
// Numerics   the variance is a second pass, so a large mean costs no digits
#version 460
#extension GL_GOOGLE_include_directive : require
#define ARGUMENTS float eps;
#include "operands.glsl"

#include "per_row.glsl"

layout(constant_id = 1) const bool CENTRED = true;
layout(constant_id = 2) const bool HAS_BIAS = true;

INPUT(0, x)
INPUT(1, weight)
INPUT(2, bias)
OUTPUT(3, y)
OUTPUT(4, stats)

float row_mean(vec4 partial) { return team_sum(vec2(sum_of(partial), 0)).x / float(launch.cols); }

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
        const vec4 centred = zero_padding(x(row, quad) - mean, quad, launch.cols);
        squares += centred * centred;
    }
    const float scale = inversesqrt(row_mean(squares) + launch.eps);
    if (!team_stores())
        return;

    EACH_QUAD(quad) {
        const vec4 scaled = (x(row, quad) - mean) * scale * weight(0, quad);
        y(row, quad, zero_padding(HAS_BIAS ? scaled + bias(0, quad) : scaled, quad, launch.cols));
    }
    if (team_member() == 0)
        stats(row, 0, vec4(mean, scale, 0, 0));
}
