// Before attention's backward pass: adds dy . y to the forward statistics of each token and head.
// With SINKS it also adds the sink's gradient: that of any score, for a value of zero.
//
// Reads      y and dy [rows, heads * head_quads quads]; stats [rows, a quad for each head]
// Writes     all_stats, shaped like stats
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
    vec4 found = vec4(stats(row, head).xy, sum_of(products), 0);
#ifdef SINKS
    found.w = -exp(sinks(0, head) - found.x) * found.y * found.z;
#endif
    all_stats(row, head, found);
}
