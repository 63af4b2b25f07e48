// The matrix product for software drivers that load fast through addresses. See
// include/addresses.glsl.
//
// Reads      a [rows, depth], or [depth, rows] if A_TRANSPOSED; b, in the panels of matmul_pack.comp
// Dispatch   one subgroup to TILES * ROWS rows of one panel
#include "addresses.glsl"
#include "matmul.glsl"

const uint ROWS = 8, TILES = 2, DEPTH = 16;

// The compiler finishes one sum before it starts the next, so a long chain would wait on itself.
const uint CHAIN = 8;

// Past the depth it repeats the edge, which meets the zeros in B's panel.
float factor_of(uint64_t starts[ROWS], uint r, uint k, uint d)
{
    if (A_TRANSPOSED)
        return floats_from(starts[r / 4 * 4], min(k + d, launch.depth - 1) * launch.a_stride).at[r % 4];
    return floats_from(starts[r], 4 * min(k / 4 + d / 4, quads_of(launch.depth) - 1)).at[d % 4];
}

void main()
{
    // Never true. It shows the validation layer what is read, so that it can check the barriers.
    if (launch.depth == 0)
        epilogue(0, 0, a(0, 0) + b(0, 0));

    const uvec2 corner = locate_tile(uvec2(TILES * ROWS, 4 * LANES));
    const uint depths = DEPTH * div_up(launch.depth, DEPTH), panel_start = corner.y / (4 * LANES) * depths;
    for (uint row = corner.x; row < min(corner.x + TILES * ROWS, launch.rows); row += ROWS) {
        uint64_t starts[ROWS];
        precise vec4 sums[ROWS], chains[ROWS];
        UNROLLED (uint r = 0; r < ROWS; r++) {
            const uint near_row = min(row + r, launch.rows - 1);
            starts[r] = a_address + 4 * uint64_t(A_TRANSPOSED ? near_row & ~3 : near_row * launch.a_stride);
            sums[r] = vec4(0);
        }

        for (uint k = 0; k < depths; k += DEPTH) {
            Floats from_b = floats_from(b_address, (panel_start + min(k, depths - DEPTH)) * 4 * LANES);
            UNROLLED (uint d = 0; d < DEPTH; d++) {
                vec4 columns;
                UNROLLED (uint c = 0; c < 4; c++)
                    columns[c] = own_of(from_b, (4 * d + c) * LANES);
                UNROLLED (uint r = 0; r < ROWS; r++) {
                    const vec4 factor = vec4(factor_of(starts, r, k, d));
                    chains[r] = d % CHAIN == 0 ? factor * columns : fma(factor, columns, chains[r]);
                    if (d % CHAIN == CHAIN - 1)
                        sums[r] += chains[r];
                }
            }
        }
        UNROLLED (uint r = 0; r < ROWS; r++)
            epilogue_if_inside(row + r, corner.y / 4 + gl_SubgroupInvocationID, sums[r]);
    }
}
