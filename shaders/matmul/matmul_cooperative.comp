// The matrix product on a GPU's matrix units.
//
// Dispatch   THREADS to a tile, in which a subgroup sums PATCH_ROWS x PATCH_COLS matrices
// Method     while DEPTH depths are multiplied from shared memory, the next are fetched into
//            registers, 16 bytes at a time and unconverted. The last depths, which may be ragged, go
//            first, so that the loop has no bounds to check. Two STAGES save a barrier in each step.
//            A transposed operand is turned as it is staged, unless it is TURNED_BY_LOADS.
#include "matmul.glsl"
#include "generated/engine"

layout(local_size_x = THREADS) in;

// An operand lies in shared memory with the depth along its rows, or else ACROSS them. Pitches are
// odd, to spread over the banks. matmul_matrices.c adds these up too.
const uint OCTETS = DEPTH / 8;
#define SIDE(which) (which == A ? TILE_ROWS : TILE_COLS)
#define TRANSPOSED(which) (which == A ? A_TRANSPOSED : B_TRANSPOSED)
#define ACROSS(which) (TRANSPOSED(which) && TURNED_BY_LOADS)
#define IN_PAIRS(which) (TRANSPOSED(which) && !TURNED_BY_LOADS)
#define PITCH(which) (ACROSS(which) ? SIDE(which) / 8 + 1 : OCTETS + 1)
#define STAGED(which) ((ACROSS(which) ? DEPTH : SIDE(which)) * PITCH(which))

// What a thread fetches at once is one octet, or IN_PAIRS the same octet at two depths.
#define GROUP(which) (IN_PAIRS(which) ? 2 : 1)
#define GROUPS(which) (SIDE(which) * OCTETS / GROUP(which))
#define FETCHES(which) ((GROUPS(which) + THREADS - 1) / THREADS * GROUP(which))

const uint STAGE = STAGED(A) + STAGED(B), ALL_FETCHES = FETCHES(A) + FETCHES(B);
const uint PATCH_QUADS = PATCH_COLS * MATRIX_N / 4, RESULT_PITCH = PATCH_QUADS + 1;

// In the end, each subgroup's results pass through it too, a row of matrices at a time.
shared uvec4 tiles[max(STAGES * STAGE, THREADS / LANES * MATRIX_M * RESULT_PITCH)];

#include "transposing.glsl"

uint current = 0; // Where the stage in use starts.

// Of the octet at an outer index and a depth.
uint staged_at(bool which, uint outer, uint k)
{
    const uint start = current + (which == A ? 0 : STAGED(A));
    return start + (ACROSS(which) ? k * PITCH(which) + outer / 8 : outer * PITCH(which) + k / 8);
}

bool side_of(uint fetch) { return fetch < FETCHES(A) ? A : B; }

// Where one of this thread's fetches starts in the tile: the outer index (x) and the depth (y).
// Threads that are left over repeat the first ones.
uvec2 fetch_at(uint fetch)
{
    const bool which = side_of(fetch);
    const uint i = which == A ? fetch : fetch - FETCHES(A);
    const uint turn = gl_LocalInvocationIndex + i / GROUP(which) * THREADS;
    const uint index = GROUPS(which) % THREADS == 0 ? turn : turn % GROUPS(which);
    if (IN_PAIRS(which))
        return pair_fetch(index, DEPTH / 2) * uvec2(8, 2) + uvec2(0, i % 2);
    const uint across = SIDE(which) / 8;
    return ACROSS(which) ? uvec2(index % across * 8, index / across) : uvec2(index / OCTETS, index % OCTETS * 8);
}

// At depth first + offset. Only a `ragged` load may pass the depth, and there it gives zeros. The
// other clamp is for a depth that is all ragged, and is the same in every iteration.
uvec4 load_octet(bool which, uint outer, uint first, uint offset, bool ragged)
{
    const bool across = is_transposed(which);
    const uint near = min(offset, launch.depth - 1 - (ragged ? first : 0));
    const uint row = side_start(which).x + (across ? first + near : near_outer(which, outer));
    const uint octet = across ? near_outer(which, outer) / 8 : first / 8 + near / 8;
    const uint first_quad = side_start(which).y / 4;
    const uint last = first_quad + quads_of(across ? outer_size(which) : launch.depth) - 1;
    const uvec4 value = which == A ? a(row, first_quad, octet, last) : b(row, first_quad, octet, last);
    const uvec4 depths = first + offset + (across ? uvec4(0) : uvec4(0, 0, 4, 4));
    return ragged ? mix(uvec4(0), value, lessThan(depths, uvec4(launch.depth))) : value;
}

uvec4 fetched[ALL_FETCHES];

void fetch(uvec2 corner, uint first, bool ragged)
{
    UNROLLED (uint i = 0; i < ALL_FETCHES; i++)
        fetched[i] = load_octet(side_of(i), (side_of(i) == A ? corner.x : corner.y) + fetch_at(i).x, first, fetch_at(i).y, ragged);
}

void stage()
{
    UNROLLED (uint i = 0; i < ALL_FETCHES; i++) {
        const bool which = side_of(i);
        const uvec2 at = fetch_at(i);
        if (!IN_PAIRS(which))
            tiles[staged_at(which, at.x, at.y)] = fetched[i];
        else if ((which == A ? i : i - FETCHES(A)) % 2 == 0)
            put_transposed(staged_at(which, at.x, 0), PITCH(which), at.y / 2, fetched[i], fetched[min(i + 1, ALL_FETCHES - 1)]);
    }
    barrier();
}

MatrixSum sums[PATCH_ROWS * PATCH_COLS];

void multiply(uvec2 patch_corner)
{
    EACH_STEP (uint k = 0; k < DEPTH; k += MATRIX_K) {
        MatrixB columns[PATCH_COLS];
        UNROLLED (uint c = 0; c < PATCH_COLS; c++)
            load_b(columns[c], tiles, staged_at(B, patch_corner.y + c * MATRIX_N, k), PITCH(B), ACROSS(B));
        UNROLLED (uint r = 0; r < PATCH_ROWS; r++) {
            MatrixA rows;
            load_a(rows, tiles, staged_at(A, patch_corner.x + r * MATRIX_M, k), PITCH(A), ACROSS(A));
            UNROLLED (uint c = 0; c < PATCH_COLS; c++)
                sums[r * PATCH_COLS + c] = multiply_add(rows, columns[c], sums[r * PATCH_COLS + c]);
        }
    }
    if (STAGES == 1)
        barrier();
    else
        current = STAGE - current;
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
    const uvec2 corner = locate_tile(uvec2(TILE_ROWS, TILE_COLS));
    if (corner.x >= launch.rows)
        return;
    const uint across = TILE_COLS / (PATCH_COLS * MATRIX_N);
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
    if (STAGES > 1)
        barrier();
    store_patch(corner + patch_corner);
}
