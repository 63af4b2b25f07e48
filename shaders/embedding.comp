// Looks up each token's row of a table, then finish().
//
// Reads      table, the rows from first_id on; a token outside them is left to another dispatch
#version 460
#extension GL_GOOGLE_include_directive : require
#define ARGUMENTS uint first_id; uint id_count;
#include "operands.glsl"

#include "finish.glsl"
#include "per_quad.glsl"

INPUT(0, table)
WORD_INPUT(1, ids)

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint entry = ids(0, launch.first_row + row) - launch.first_id;
    if (entry < launch.id_count)
        finish(row, quad, table(entry, quad));
}
