// The attention engine for a GPU's matrix units, in f16. Each subgroup keeps MATRIX_M rows of the
// own side, and their sums, in cooperative matrices. Which lane holds which element is the
// driver's secret, so scores reach the teams, and weights return, through shared memory.
#include "attention_teams.glsl"

const uint PADDED_QUADS = (HEAD_QUADS + 3) / 4 * 4; // Whole matrices of any shape.
const uint STEPS = 4 * PADDED_QUADS / MATRIX_K, SUMS = 4 * PADDED_QUADS / MATRIX_N;
const uint HEAD_PITCH = PADDED_QUADS + ROW_PADDING;
const uint SCORE_PITCH = OTHER_TILE + 8, WEIGHT_PITCH = OTHER_TILE + 4 * ROW_PADDING;

shared f16vec4 head_tile[(OWN_TILE > OTHER_TILE ? OWN_TILE : OTHER_TILE) * HEAD_PITCH];
shared float score_tile[OWN_TILE * SCORE_PITCH];
shared float16_t weight_tile[OWN_TILE * WEIGHT_PITCH];

MatrixA held[2 * STEPS];
MatrixSum sums[2 * SUMS];

uint subgroup_row() { return gl_SubgroupID * MATRIX_M; }
uint set_of(uint operand) { return operand / 2; } // A kernel owns Q and DY, or K and V.

void stage(uint operand, uint first, uint rows)
{
    barrier();
    UNROLLED (uint i = 0; i < rows * PADDED_QUADS; i += gl_WorkGroupSize.x) {
        const uint index = i + gl_LocalInvocationIndex, row = index / PADDED_QUADS, quad = index % PADDED_QUADS;
        if (row < rows)
            head_tile[row * HEAD_PITCH + quad] = f16vec4(head_quad(operand, first + row, quad));
    }
    barrier();
}

void begin(uint own)
{
    stage(own, own_first, OWN_TILE);
    UNROLLED (uint s = 0; s < STEPS; s++)
        coopMatLoad(held[set_of(own) * STEPS + s], head_tile, subgroup_row() * HEAD_PITCH + s * MATRIX_K / 4, HEAD_PITCH, BY_ROWS);
}

void dot_rows(uint own, uint other, out float scores[SCORES])
{
    stage(other, other_first, OTHER_TILE);
    UNROLLED (uint col = 0; col < OTHER_TILE; col += MATRIX_N) {
        MatrixSum products = MatrixSum(0);
        UNROLLED (uint s = 0; s < STEPS; s++) {
            MatrixB theirs;
            coopMatLoad(theirs, head_tile, col * HEAD_PITCH + s * MATRIX_K / 4, HEAD_PITCH, BY_COLS);
            products = coopMatMulAdd(held[set_of(own) * STEPS + s], theirs, products);
        }
        coopMatStore(products, score_tile, subgroup_row() * SCORE_PITCH + col, SCORE_PITCH, BY_ROWS);
    }
    barrier();
    UNROLLED (uint i = 0; i < SCORES; i++)
        scores[i] = score_tile[own_row(i / COLS) * SCORE_PITCH + other_row(i % COLS)];
}

void clear(uint sum)
{
    UNROLLED (uint i = 0; i < SUMS; i++)
        sums[sum * SUMS + i] = MatrixSum(0);
}

// Each thread overwrites only scores that it alone has read.
void rescale(uint sum, float factors[ROWS])
{
    UNROLLED (uint r = 0; r < ROWS; r++)
        UNROLLED (uint c = 0; c < MATRIX_N / TEAM; c++)
            score_tile[own_row(r) * SCORE_PITCH + other_row(c)] = factors[r];
    barrier();
    MatrixSum by_row;
    coopMatLoad(by_row, score_tile, subgroup_row() * SCORE_PITCH, SCORE_PITCH, BY_ROWS);
    UNROLLED (uint i = 0; i < SUMS; i++)
        sums[sum * SUMS + i] = sums[sum * SUMS + i] * by_row;
}

void accumulate(uint sum, float weights[SCORES], uint other)
{
    barrier();
    UNROLLED (uint i = 0; i < SCORES; i++)
        weight_tile[own_row(i / COLS) * WEIGHT_PITCH + other_row(i % COLS)] = float16_t(weights[i]);
    stage(other, other_first, OTHER_TILE);
    UNROLLED (uint row = 0; row < OTHER_TILE; row += MATRIX_K) {
        MatrixA ours;
        coopMatLoad(ours, weight_tile, subgroup_row() * WEIGHT_PITCH + row, WEIGHT_PITCH, BY_ROWS);
        UNROLLED (uint i = 0; i < SUMS; i++) {
            MatrixB theirs;
            coopMatLoad(theirs, head_tile, row * HEAD_PITCH + i * MATRIX_N / 4, HEAD_PITCH, BY_ROWS);
            sums[sum * SUMS + i] = coopMatMulAdd(ours, theirs, sums[sum * SUMS + i]);
        }
    }
}

// A team's worth of quads at a time.
void store(uint sum, float factors[ROWS])
{
    UNROLLED (uint first = 0; first < PADDED_QUADS; first += TEAM) {
        barrier();
        UNROLLED (uint col = 0; col < 4 * TEAM; col += MATRIX_N)
            coopMatStore(sums[sum * SUMS + min((4 * first + col) / MATRIX_N, SUMS - 1)], score_tile,
                         subgroup_row() * SCORE_PITCH + col, SCORE_PITCH, BY_ROWS);
        barrier();
        UNROLLED (uint r = 0; r < ROWS; r++) {
            const uint at = own_row(r) * SCORE_PITCH + 4 * member();
            const vec4 value = vec4(score_tile[at], score_tile[at + 1], score_tile[at + 2], score_tile[at + 3]);
            result_if_inside(sum, own_row(r), first + member(), value * factors[r]);
        }
    }
}
