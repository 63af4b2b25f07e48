// An elementwise formula by itself.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "operands.glsl"

#include "finish.glsl"
#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (locate(row, quad))
        finish(row, quad, vec4(0));
}
