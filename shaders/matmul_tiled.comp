// The matrix product for GPUs: tiles in shared memory, sums in registers.
//
// Dispatch   2 * TILE threads to a square tile; needs only core Vulkan, and any subgroup size
// Method     each thread fetches one 4 x 4 block of the next 16 depths while the current 16 are
//            multiplied, into the other half of a double buffer. PACKED_TILES holds them in fp16.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "matmul.glsl"

layout(local_size_x_id = 2) in;
layout(constant_id = 3) const uint ROW_QUADS = 2; // A thread sums 4 * ROW_QUADS rows
layout(constant_id = 4) const uint COL_QUADS = 2; // by 4 * COL_QUADS columns.

const uint TILE = gl_WorkGroupSize.x / 2, TILE_QUADS = TILE / 4, DEPTH = 16;
const uint SHARED_QUADS = 2 * 2 * DEPTH * TILE_QUADS; // Two buffers of two operands.

#ifdef PACKED_TILES
shared uvec2 tiles[SHARED_QUADS];
vec4 get(uint index) { return unpack_quad(tiles[index]); }
void put(uint index, vec4 value) { tiles[index] = pack_quad(value); }
#else
shared vec4 tiles[SHARED_QUADS];
vec4 get(uint index) { return tiles[index]; }
void put(uint index, vec4 value) { tiles[index] = value; }
#endif

// Flipping bits of the quad by depth keeps stores along either axis out of each other's banks.
uint place(uint buffer_index, bool which, uint k, uint quad)
{
    return ((2 * buffer_index + uint(which)) * DEPTH + k) * TILE_QUADS + (quad ^ (k >> 1 & 6));
}

void main()
{
    const uvec2 corner = locate_tile(uvec2(TILE));
    if (corner.x >= launch.rows)
        return;

    // Neighbouring threads fetch neighbouring quads, whichever way the operand is stored.
    const uint thread = gl_LocalInvocationIndex, fetcher = thread % TILE;
    const bool fetched = thread < TILE ? A : B;
    const uint fetch_quad = is_transposed(fetched) ? fetcher % TILE_QUADS : fetcher / 4;
    const uint fetch_k = 4 * (is_transposed(fetched) ? fetcher / TILE_QUADS : fetcher % 4);
    const uint outer = (fetched == A ? corner.x : corner.y) + 4 * fetch_quad;

    // A thread's quads are spread evenly over the tile, so that a subgroup reads adjacent ones.
    const uint row_spacing = TILE_QUADS / ROW_QUADS, col_spacing = TILE_QUADS / COL_QUADS;
    const uint row_quad = thread / col_spacing, col_quad = thread % col_spacing;
    vec4 sums[4 * ROW_QUADS * COL_QUADS];
    UNROLLED (uint i = 0; i < 4 * ROW_QUADS * COL_QUADS; i++)
        sums[i] = vec4(0);

    mat4 block = fetched == A ? load_block(A, outer, fetch_k) : load_block(B, outer, fetch_k);
    for (uint first = 0, current = 0; first < launch.depth; first += DEPTH, current ^= 1) {
        UNROLLED (uint d = 0; d < 4; d++)
            put(place(current, fetched, fetch_k + d, fetch_quad), block[d]);
        barrier();
        const uint next = first + DEPTH + fetch_k;
        block = fetched == A ? load_block(A, outer, next) : load_block(B, outer, next);

        UNROLLED (uint k = 0; k < DEPTH; k++) {
            vec4 from_b[COL_QUADS];
            UNROLLED (uint c = 0; c < COL_QUADS; c++)
                from_b[c] = get(place(current, B, k, col_quad + c * col_spacing));
            UNROLLED (uint r = 0; r < ROW_QUADS; r++) {
                const vec4 from_a = get(place(current, A, k, row_quad + r * row_spacing));
                UNROLLED (uint i = 0; i < 4 * COL_QUADS; i++)
                    sums[4 * COL_QUADS * r + i] += from_a[i / COL_QUADS] * from_b[i % COL_QUADS];
            }
        }
    }

    UNROLLED (uint i = 0; i < 4 * ROW_QUADS * COL_QUADS; i++) {
        const uint row = i / COL_QUADS, c = i % COL_QUADS;
        finish_if_inside(corner.x + 4 * (row_quad + row / 4 * row_spacing) + row % 4,
                         corner.y / 4 + col_quad + c * col_spacing, sums[i]);
    }
}
