// The matrix product for software drivers that turn a load whose address is the same in every lane
// into one plain load. Storage buffers' bounds checks defeat that, so it reads through addresses.
//
// Reads      a [rows, depth]; b, in the panels of matmul_pack.comp
// Dispatch   one subgroup to TILES * ROWS rows of one panel
// Method     each lane picks its value of B by a chain of selects, which the compiler folds into
//            one vector load. Such drivers also perform loads that are masked off, one pass past
//            a loop's end among them, so every address is clamped to stay valid.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_basic : require
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Floats { float at[]; };

#define ARGUMENTS uint depth; uint a_stride; uint64_t a; uint64_t b;
#include "matmul.glsl"

layout(local_size_x_id = 2) in;

const uint LANES = gl_WorkGroupSize.x, ROWS = 8, TILES = 2, DEPTH = 16;

// The compiler finishes one sum before it starts the next, so a long chain would wait on itself.
const uint CHAIN = 8;

// Only constant offsets from such a start fold into the loads; 32-bit indices might wrap.
Floats floats_from(uint64_t address, uint index) { return Floats(address + 4 * uint64_t(index)); }

float own_of(Floats values, uint first)
{
    float own = values.at[first];
    UNROLLED (uint lane = 1; lane < LANES; lane++)
        own = mix(own, values.at[first + lane], gl_SubgroupInvocationID == lane);
    return own;
}

void main()
{
    // Never true. It shows the validation layer what is read, so that it can check the barriers.
    if (launch.depth == 0)
        finish(0, 0, a(0, 0) + b(0, 0));

    const uvec2 corner = locate_tile(uvec2(TILES * ROWS, 4 * LANES));
    const uint depths = DEPTH * div_up(launch.depth, DEPTH), last_quad = quads_of(launch.depth) - 1;
    const uint panel_start = corner.y / (4 * LANES) * depths;

    for (uint row = corner.x; row < min(corner.x + TILES * ROWS, launch.rows); row += ROWS) {
        uint64_t a_rows[ROWS];
        precise vec4 sums[ROWS], chains[ROWS];
        UNROLLED (uint r = 0; r < ROWS; r++) {
            a_rows[r] = launch.a + 4 * uint64_t(min(row + r, launch.rows - 1) * launch.a_stride);
            sums[r] = vec4(0);
        }
        for (uint k = 0; k < depths; k += DEPTH) {
            Floats from_b = floats_from(launch.b, (panel_start + min(k, depths - DEPTH)) * 4 * LANES);
            UNROLLED (uint d = 0; d < DEPTH; d++) {
                vec4 columns;
                UNROLLED (uint c = 0; c < 4; c++)
                    columns[c] = own_of(from_b, (4 * d + c) * LANES);
                UNROLLED (uint r = 0; r < ROWS; r++) {
                    const vec4 factor = vec4(floats_from(a_rows[r], 4 * min(k / 4 + d / 4, last_quad)).at[d % 4]);
                    chains[r] = d % CHAIN == 0 ? factor * columns : fma(factor, columns, chains[r]);
                    if (d % CHAIN == CHAIN - 1)
                        sums[r] += chains[r];
                }
            }
        }
        UNROLLED (uint r = 0; r < ROWS; r++)
            finish_if_inside(row + r, corner.y / 4 + gl_SubgroupInvocationID, sums[r]);
    }
}
