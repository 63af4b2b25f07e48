// The matrix product on a GPU's matrix units.
//
// Dispatch   THREADS to a square TILE, in which a subgroup sums PATCH_ROWS x PATCH_COLS matrices
// Method     while DEPTH depths are multiplied from shared memory, the next are fetched into
//            registers, 16 bytes at a time and unconverted. The last depths, which may be ragged, go
//            first, so that the loop has no bounds to check.
#include "matmul.glsl"
#include "generated/engine"

layout(local_size_x = THREADS) in;

const uint OCTETS = DEPTH / 8, FETCHES = TILE * OCTETS / THREADS;
const uint PITCH = OCTETS + 1; // Odd, to spread over the banks.
const uint PATCH_QUADS = PATCH_COLS * MATRIX_N / 4, RESULT_PITCH = PATCH_QUADS + 1;

// A's tile and B's. In the end, each subgroup's results pass through it, a row of matrices at a time.
shared uvec4 tiles[max(2 * TILE * PITCH, THREADS / LANES * MATRIX_M * RESULT_PITCH)];

#include "transposing.glsl"

uint row_start(bool which, uint outer) { return (which == A ? outer : TILE + outer) * PITCH; }

// Where one of this thread's fetches starts in the tile: the outer index (x) and the depth (y).
uvec2 fetch_of(bool which, uint i)
{
    if (is_transposed(which))
        return pair_fetch(gl_LocalInvocationIndex + i / 2 * THREADS, DEPTH / 2) * uvec2(8, 2) + uvec2(0, i % 2);
    const uint index = gl_LocalInvocationIndex + i * THREADS;
    return uvec2(index / OCTETS, index % OCTETS * 8);
}

// At depth first + offset. Only a `ragged` load may pass the depth, and there it gives zeros. The
// other clamp is for a depth that is all ragged, and is the same in every iteration.
uvec4 load_octet(bool which, uint outer, uint first, uint offset, bool ragged)
{
    const bool across = is_transposed(which);
    const uint near = min(offset, launch.depth - 1 - (ragged ? first : 0));
    const uint row = across ? first + near : near_outer(which, outer);
    const uint octet = across ? near_outer(which, outer) / 8 : first / 8 + near / 8;
    const uint last = quads_of(across ? outer_size(which) : launch.depth) - 1;
    const uvec4 value = which == A ? a(a_first_row + row, 0, octet, last) : b(b_first_row + row, 0, octet, last);
    const uvec4 depths = first + offset + (across ? uvec4(0) : uvec4(0, 0, 4, 4));
    return ragged ? mix(uvec4(0), value, lessThan(depths, uvec4(launch.depth))) : value;
}

uvec4 fetched[2 * FETCHES];

void fetch(uvec2 corner, uint first, bool ragged)
{
    UNROLLED (uint i = 0; i < FETCHES; i++) {
        fetched[i] = load_octet(A, corner.x + fetch_of(A, i).x, first, fetch_of(A, i).y, ragged);
        fetched[FETCHES + i] = load_octet(B, corner.y + fetch_of(B, i).x, first, fetch_of(B, i).y, ragged);
    }
}

void stage()
{
    UNROLLED (uint i = 0; i < 2 * FETCHES; i++) {
        const bool which = i < FETCHES ? A : B;
        const uvec2 at = fetch_of(which, i % FETCHES);
        if (!is_transposed(which))
            tiles[row_start(which, at.x) + at.y / 8] = fetched[i];
        else if (i % 2 == 0)
            put_transposed(row_start(which, at.x), PITCH, at.y / 2, fetched[i], fetched[i | 1]);
    }
    barrier();
}

MatrixSum sums[PATCH_ROWS * PATCH_COLS];

void multiply(uvec2 patch_corner)
{
    EACH_STEP (uint k = 0; k < DEPTH; k += MATRIX_K) {
        MatrixB columns[PATCH_COLS];
        UNROLLED (uint c = 0; c < PATCH_COLS; c++)
            load_b(columns[c], tiles, row_start(B, patch_corner.y + c * MATRIX_N) + k / 8, PITCH);
        UNROLLED (uint r = 0; r < PATCH_ROWS; r++) {
            MatrixA rows;
            load_a(rows, tiles, row_start(A, patch_corner.x + r * MATRIX_M) + k / 8, PITCH);
            UNROLLED (uint c = 0; c < PATCH_COLS; c++)
                sums[r * PATCH_COLS + c] = multiply_add(rows, columns[c], sums[r * PATCH_COLS + c]);
        }
    }
    barrier();
}

// Through memory, so that neighbouring lanes have neighbouring quads.
void store_patch(uvec2 corner)
{
    const uint own = subgroup() * MATRIX_M * RESULT_PITCH;
    [[dont_unroll]] for (uint r = 0; r < PATCH_ROWS; r++) {
        UNROLLED (uint i = 0; i < PATCH_ROWS * PATCH_COLS; i++) // Registers take no variable index.
            if (i / PATCH_COLS == r)
                store_sums(sums[i], tiles, own + i % PATCH_COLS * MATRIX_N / 4, RESULT_PITCH);
        subgroup_barrier();
        [[dont_unroll]] for (uint first = 0; first < MATRIX_M * PATCH_QUADS; first += LANES) {
            const uint row = (first + lane()) / PATCH_QUADS, quad = (first + lane()) % PATCH_QUADS;
            epilogue_if_inside(corner.x + r * MATRIX_M + row, corner.y / 4 + quad,
                               uintBitsToFloat(tiles[own + row * RESULT_PITCH + quad]));
        }
        subgroup_barrier();
    }
}

void main()
{
    const uvec2 corner = locate_tile(uvec2(TILE));
    if (corner.x >= launch.rows)
        return;
    const uint across = TILE / (PATCH_COLS * MATRIX_N);
    const uvec2 patch_corner = uvec2(subgroup() / across * PATCH_ROWS * MATRIX_M, subgroup() % across * PATCH_COLS * MATRIX_N);
    UNROLLED (uint i = 0; i < PATCH_ROWS * PATCH_COLS; i++)
        sums[i] = zero_sums();

    // The first product stands outside the loop, or NVK would copy every sum each time round.
    const uint last = (launch.depth - 1) / DEPTH * DEPTH;
    fetch(corner, last, true);
    stage();
    fetch(corner, 0, false);
    multiply(patch_corner);
    for (uint next = DEPTH; next <= last; next += DEPTH) {
        stage();
        fetch(corner, min(next, last - DEPTH), false);
        multiply(patch_corner);
    }
    store_patch(corner + patch_corner);
}
