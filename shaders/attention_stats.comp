// Before attention's backward pass: adds dy . y to the forward statistics of each token and head.
//
// Reads      y and dy [rows, heads * head_quads quads]; stats [rows, a quad for each head]
// Writes     all_stats, shaped like stats
#define ARGUMENTS uint head_quads;
#include "operands.glsl"

#include "per_quad.glsl"

void main()
{
    uint row, head;
    if (!locate(row, head))
        return;
    vec4 products = vec4(0);
    for (uint quad = head * launch.head_quads; quad < (head + 1) * launch.head_quads; quad++)
        products += y(row, quad) * dy(row, quad);
    all_stats(row, head, vec4(stats(row, head).xy, sum_of(products), 0));
}
