// The matrix product on a GPU's matrix units, in f16.
//
// Dispatch   2 * TILE threads to a square tile, in which each subgroup sums a patch
// Method     operands are rounded into shared memory as they are stored, transposed or not, while
//            the next 32 depths are already being fetched into registers
#version 460
#extension GL_GOOGLE_include_directive : require
#include "cooperative.glsl"

#include "matmul.glsl"

layout(local_size_x_id = 2) in;
layout(constant_id = 3) const uint PATCH_ROWS = 4; // In matrices.
layout(constant_id = 4) const uint PATCH_COLS = 2;

const uint THREADS = gl_WorkGroupSize.x, TILE = THREADS / 2, DEPTH = 32;
const uint FETCHES = TILE * DEPTH / 4 / THREADS;
const uint OPERAND_QUADS = TILE * (DEPTH / 4 + ROW_PADDING), RESULT_QUADS = MATRIX_M * MATRIX_N / 4;

shared f16vec4 tiles[2 * OPERAND_QUADS];
shared vec4 results[THREADS / SUBGROUP * RESULT_QUADS];

uint row_quads(bool which) { return is_transposed(which) ? TILE / 4 : DEPTH / 4; }
uint pitch(bool which) { return row_quads(which) + ROW_PADDING; }

uint place(bool which, uint outer, uint k)
{
    return uint(which) * OPERAND_QUADS + (is_transposed(which) ? k * pitch(which) + outer / 4 : outer * pitch(which) + k / 4);
}

// The outer index and the depth of one of this thread's fetches.
uvec2 fetch_of(bool which, uint i)
{
    const uint index = gl_LocalInvocationIndex + i * THREADS;
    const uvec2 stored = uvec2(index / row_quads(which), 4 * (index % row_quads(which)));
    return is_transposed(which) ? stored.yx : stored;
}

vec4 from_a[FETCHES], from_b[FETCHES];

void fetch(uvec2 corner, uint first)
{
    UNROLLED (uint i = 0; i < FETCHES; i++) {
        from_a[i] = stored_quad(A, corner.x + fetch_of(A, i).x, first + fetch_of(A, i).y);
        from_b[i] = stored_quad(B, corner.y + fetch_of(B, i).x, first + fetch_of(B, i).y);
    }
}

void main()
{
    const uvec2 corner = locate_tile(uvec2(TILE));
    if (corner.x >= launch.rows)
        return;
    const uint patches_across = TILE / (PATCH_COLS * MATRIX_N);
    const uint patch_row = gl_SubgroupID / patches_across * PATCH_ROWS * MATRIX_M;
    const uint patch_col = gl_SubgroupID % patches_across * PATCH_COLS * MATRIX_N;
    MatrixSum sums[PATCH_ROWS * PATCH_COLS];
    UNROLLED (uint i = 0; i < PATCH_ROWS * PATCH_COLS; i++)
        sums[i] = MatrixSum(0);

    fetch(corner, 0);
    for (uint first = 0; first < launch.depth; first += DEPTH) {
        UNROLLED (uint i = 0; i < FETCHES; i++) {
            tiles[place(A, fetch_of(A, i).x, fetch_of(A, i).y)] = f16vec4(from_a[i]);
            tiles[place(B, fetch_of(B, i).x, fetch_of(B, i).y)] = f16vec4(from_b[i]);
        }
        barrier();
        fetch(corner, first + DEPTH);

        UNROLLED (uint k = 0; k < DEPTH; k += MATRIX_K) {
            MatrixB columns[PATCH_COLS];
            UNROLLED (uint c = 0; c < PATCH_COLS; c++) {
                const uint start = place(B, patch_col + c * MATRIX_N, k);
                if (B_TRANSPOSED)
                    coopMatLoad(columns[c], tiles, start, pitch(B), BY_ROWS);
                else
                    coopMatLoad(columns[c], tiles, start, pitch(B), BY_COLS);
            }
            UNROLLED (uint r = 0; r < PATCH_ROWS; r++) {
                const uint start = place(A, patch_row + r * MATRIX_M, k);
                MatrixA rows;
                if (A_TRANSPOSED)
                    coopMatLoad(rows, tiles, start, pitch(A), BY_COLS);
                else
                    coopMatLoad(rows, tiles, start, pitch(A), BY_ROWS);
                UNROLLED (uint c = 0; c < PATCH_COLS; c++)
                    sums[r * PATCH_COLS + c] = coopMatMulAdd(rows, columns[c], sums[r * PATCH_COLS + c]);
            }
        }
        barrier();
    }

    // Which lane holds which element is the driver's secret, so results leave through memory.
    const uint own = gl_SubgroupID * RESULT_QUADS, across = MATRIX_N / 4;
    UNROLLED (uint i = 0; i < PATCH_ROWS * PATCH_COLS; i++) {
        coopMatStore(sums[i], results, own, across, BY_ROWS);
        subgroupBarrier();
        for (uint quad = gl_SubgroupInvocationID; quad < RESULT_QUADS; quad += SUBGROUP)
            finish_if_inside(corner.x + patch_row + i / PATCH_COLS * MATRIX_M + quad / across,
                             (corner.y + patch_col + i % PATCH_COLS * MATRIX_N) / 4 + quad % across, results[own + quad]);
        subgroupBarrier();
    }
}
