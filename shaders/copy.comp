// Copies a word at a time, between rows of any two widths and alignments.
//
// Reads      source [any, source_cols], from element `skipped` on, in row-major order
// Writes     target [rows, cols], and zeros from there to padded_cols
#version 460
#extension GL_GOOGLE_include_directive : require
#define ARGUMENTS uint source_cols; uint skipped; uint padded_cols;
#include "operands.glsl"

#include "per_quad.glsl"

WORD_INPUT(0, source)
WORD_OUTPUT(1, target)

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    // Padding follows the target's own alignment, so the last thread may have more than a quad.
    const uint end = quad + 1 == quads_of(launch.cols) ? launch.padded_cols : 4 * quad + 4;
    for (uint col = 4 * quad; col < end; col++) {
        const uint index = launch.skipped + row * launch.cols + min(col, launch.cols - 1);
        const uint word = source(index / launch.source_cols, index % launch.source_cols);
        target(row, col, col < launch.cols ? word : 0);
    }
}
