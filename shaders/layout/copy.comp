// Copies an element at a time, between rows of any two widths and alignments.
//
// Reads      source [any, source_cols], from element `skipped` on, in row-major order
// Writes     target [rows, cols], and zeros from there to padded_cols; by quads if WHOLE_QUADS
#include "operands.glsl"

#include "per_quad.glsl"

float element(uint row, uint col)
{
    const uint index = launch.skipped + row * launch.cols + min(col, launch.cols - 1);
    const float value = source(index / launch.source_cols, index % launch.source_cols);
    return col < launch.cols ? value : 0;
}

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint first = 4 * quad;
#ifdef WHOLE_QUADS
    target(row, quad, vec4(element(row, first), element(row, first + 1), element(row, first + 2), element(row, first + 3)));
#else
    // Padding follows the target's own alignment, so the last thread may have more than a quad.
    const uint end = quad + 1 == quads_of(launch.cols) ? launch.padded_cols : first + 4;
    for (uint col = first; col < end; col++)
        target(row, col, element(row, col));
#endif
}
