// The matrix product for GPUs: tiles in shared memory, sums in registers.
//
// Dispatch   THREADS to a square TILE; needs only core Vulkan, and any subgroup size
// Constants  a thread sums 4 * ROW_QUADS rows by 4 * COL_QUADS columns; ROLLED saves registers
// Method     2 * TILE threads each fetch a 4 x 4 block of the next 16 depths while the current 16
//            are multiplied, into the other half of a double buffer. The last depths, which may be
//            ragged, go first, so that the loop has no bounds to check.
#include "matmul.glsl"
#include "matmul_operands.glsl"

const uint TILE = TILE_ROWS, TILE_QUADS = TILE / 4, DEPTH = 16;
const uint ROW_SPACING = TILE_QUADS / ROW_QUADS, COL_SPACING = TILE_QUADS / COL_QUADS;
const uint THREADS = ROW_SPACING * COL_SPACING;
layout(local_size_x = THREADS) in;

shared vec4 tiles[2 * 2 * DEPTH * TILE_QUADS]; // Two buffers of two operands.

// Flipping bits of the quad by depth keeps stores along either axis out of each other's banks.
uint place(uint buffer_index, bool which, uint k, uint quad)
{
    return ((2 * buffer_index + uint(which)) * DEPTH + k) * TILE_QUADS + (quad ^ (k >> 1 & 6));
}

// A thread's quads are spread evenly over the tile, so that a subgroup reads adjacent ones.
uint row_quad = gl_LocalInvocationIndex / COL_SPACING, col_quad = gl_LocalInvocationIndex % COL_SPACING;
vec4 sums[4 * ROW_QUADS * COL_QUADS];

// The four depths of a quad, whose rows in a tile are flipped alike.
void multiply(uint current, uint quad)
{
    UNROLLED (uint d = 0; d < 4; d++) {
        vec4 from_b[COL_QUADS];
        UNROLLED (uint c = 0; c < COL_QUADS; c++)
            from_b[c] = tiles[place(current, B, 4 * quad, col_quad + c * COL_SPACING) + d * TILE_QUADS];
        UNROLLED (uint r = 0; r < ROW_QUADS; r++) {
            const vec4 from_a = tiles[place(current, A, 4 * quad, row_quad + r * ROW_SPACING) + d * TILE_QUADS];
            UNROLLED (uint i = 0; i < 4 * COL_QUADS; i++)
                sums[4 * COL_QUADS * r + i] += from_a[i / COL_QUADS] * from_b[i % COL_QUADS];
        }
    }
}

void main()
{
    const uvec2 corner = locate_tile(uvec2(TILE));
    if (corner.x >= launch.rows)
        return;
    UNROLLED (uint i = 0; i < 4 * ROW_QUADS * COL_QUADS; i++)
        sums[i] = vec4(0);

    // Neighbouring threads fetch neighbouring quads, whichever way the operand is stored.
    const uint thread = gl_LocalInvocationIndex, fetcher = thread % TILE;
    const bool fetches = THREADS == 2 * TILE || thread < 2 * TILE, fetched = thread < TILE ? A : B;
    const uint fetch_quad = is_transposed(fetched) ? fetcher % TILE_QUADS : fetcher / 4;
    const uint fetch_k = 4 * (is_transposed(fetched) ? fetcher / TILE_QUADS : fetcher % 4);
    const uint outer = (fetched == A ? corner.x : corner.y) + 4 * fetch_quad;

    const uint last = (launch.depth - 1) / DEPTH * DEPTH;
    mat4 block = fetched == A ? load_block(A, outer, last + fetch_k) : load_block(B, outer, last + fetch_k);
    for (uint next = 0, current = 0; next <= last; next += DEPTH, current ^= 1) {
        if (fetches)
            UNROLLED (uint d = 0; d < 4; d++)
                tiles[place(current, fetched, fetch_k + d, fetch_quad)] = block[d];
        barrier();
        if (fetches && next < last)
            block = fetched == A ? load_block(A, outer, next + fetch_k, false) : load_block(B, outer, next + fetch_k, false);

#ifdef ROLLED
        [[dont_unroll]] for (uint quad = 0; quad < DEPTH / 4; quad++)
#else
        UNROLLED (uint quad = 0; quad < DEPTH / 4; quad++)
#endif
            multiply(current, quad);
    }

    // Unrolled, the epilogues would all start their loads at once, and spill. Registers take no
    // variable index, so each iteration picks its row.
    [[dont_unroll]] for (uint row = 0; row < 4 * ROW_QUADS; row++) {
        vec4 picked[COL_QUADS];
        UNROLLED (uint i = 0; i < 4 * ROW_QUADS * COL_QUADS; i++)
            picked[i % COL_QUADS] = i < COL_QUADS || i / COL_QUADS == row ? sums[i] : picked[i % COL_QUADS];
        UNROLLED (uint c = 0; c < COL_QUADS; c++)
            epilogue_if_inside(corner.x + 4 * (row_quad + row / 4 * ROW_SPACING) + row % 4,
                               corner.y / 4 + col_quad + c * COL_SPACING, picked[c]);
    }
}
