// Looks up each token's row of a table, then the epilogue.
//
// Reads      table, the rows from first_id on; a token outside them is left to another dispatch
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint entry = ids(0, launch.first_row + row) - launch.first_id;
    if (entry < launch.id_count)
        epilogue(row, quad, table(entry, quad));
}
