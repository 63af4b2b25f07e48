// matmul_packed.comp for a few rows, where packing B would cost more than using it. See
// include/addresses.glsl.
//
// Reads      a [rows, depth] and b [cols, depth], with a depth of at least one span
// Dispatch   one subgroup to QUADS quads of every row; its lanes share out the depth
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "addresses.glsl"
#include "matmul.glsl"

const uint QUADS = 8, RUNS = 4, SPAN = RUNS * LANES;

vec4 dot_with_quad(uint row, uint quad)
{
    uint64_t b_rows[4];
    UNROLLED (uint c = 0; c < 4; c++)
        b_rows[c] = b_address + 4 * uint64_t(min(4 * quad + c, launch.cols - 1) * launch.b_stride);
    const uint64_t a_row = a_address + 4 * uint64_t(min(row, launch.rows - 1) * launch.a_stride);

    // The last span moves back to stay inside the rows, and leaves out what the one before has had.
    vec4 sums = vec4(0);
    for (uint first = 0; first < launch.depth; first += SPAN) {
        const uint start = min(first, launch.depth - SPAN);
        UNROLLED (uint i = 0; i < SPAN; i += LANES) {
            vec4 columns;
            UNROLLED (uint c = 0; c < 4; c++)
                columns[c] = own_of(floats_from(b_rows[c], start), i);
            const float own = own_of(floats_from(a_row, start), i);
            sums += (start + i + gl_SubgroupInvocationID >= first ? own : 0) * columns;
        }
    }
    return subgroupAdd(sums);
}

void main()
{
    // Never true. It shows the validation layer what is read, so that it can check the barriers.
    if (launch.depth == 0)
        epilogue(0, 0, a(0, 0) + b(0, 0));

    const uint first = group_index() * QUADS, end = min(first + QUADS, quads_of(launch.cols));
    for (uint quad = first; quad < end; quad++) {
        vec4 own = vec4(0);
        for (uint row = 0; row < launch.rows; row++)
            own = mix(own, dot_with_quad(row, quad), bvec4(gl_SubgroupInvocationID == row));
        epilogue_if_inside(gl_SubgroupInvocationID, quad, own);
    }
}
