// The attention engine for software drivers: one subgroup, no shared memory, no barrier.
// A lane keeps whole rows of the own side in registers. The lanes fetch different parts of each
// row of the other side, and shuffles with a constant index hand them round.
#include "attention_engine.glsl"
#include "lanes.glsl"

layout(local_size_x = LANES) in;

const uint THREADS = LANES, OWN_TILE = ROWS * LANES, OTHER_TILE = COLS, SCORES = ROWS * COLS;
const uint FETCHES = (HEAD_QUADS + LANES - 1) / LANES, PARTS = COLS * FETCHES;

vec4 held[2 * ROWS * HEAD_QUADS], sums[2 * ROWS * HEAD_QUADS];

uint own_row(uint r) { return gl_SubgroupInvocationID + r * LANES; }
uint other_row(uint c) { return c; }
uint at(uint set, uint r, uint quad) { return (set * ROWS + r) * HEAD_QUADS + quad; }
uint set_of(uint operand) { return operand / 2; } // A kernel owns Q and DY, or K and V.

void begin(uint own)
{
    UNROLLED (uint r = 0; r < ROWS; r++)
        UNROLLED (uint quad = 0; quad < HEAD_QUADS; quad++)
            held[at(set_of(own), r, quad)] = head_quad(own, own_first + own_row(r), quad);
}

void fetch_tile(uint other, out vec4 parts[PARTS])
{
    UNROLLED (uint i = 0; i < PARTS; i++)
        parts[i] = head_quad(other, other_first + i / FETCHES, i % FETCHES * LANES + gl_SubgroupInvocationID);
}

#define HANDED_ROUND(parts, c, quad) FROM_LANE(parts[c * FETCHES + quad / LANES], quad % LANES, LANES)

void dot_rows(uint own, uint other, out float scores[SCORES])
{
    vec4 parts[PARTS];
    fetch_tile(other, parts);
    UNROLLED (uint i = 0; i < SCORES; i++)
        scores[i] = 0;
    UNROLLED (uint quad = 0; quad < quads_in(other); quad++) {
        UNROLLED (uint c = 0; c < COLS; c++) {
            const vec4 theirs = HANDED_ROUND(parts, c, quad);
            UNROLLED (uint r = 0; r < ROWS; r++)
                scores[r * COLS + c] += dot(held[at(set_of(own), r, quad)], theirs);
        }
    }
}

void across_row_max(inout float values[ROWS]) {}
void across_row_sum(inout float values[ROWS]) {}

void clear(uint sum)
{
    UNROLLED (uint i = 0; i < ROWS * HEAD_QUADS; i++)
        sums[at(sum, 0, i)] = vec4(0);
}

void rescale(uint sum, float factors[ROWS])
{
    UNROLLED (uint i = 0; i < ROWS * HEAD_QUADS; i++)
        sums[at(sum, 0, i)] *= factors[i / HEAD_QUADS];
}

void accumulate(uint sum, float weights[SCORES], uint other)
{
    vec4 parts[PARTS];
    fetch_tile(other, parts);
    UNROLLED (uint quad = 0; quad < quads_in(other); quad++) {
        UNROLLED (uint c = 0; c < COLS; c++) {
            const vec4 theirs = HANDED_ROUND(parts, c, quad);
            UNROLLED (uint r = 0; r < ROWS; r++)
                sums[at(sum, r, quad)] += weights[r * COLS + c] * theirs;
        }
    }
}

void store(uint sum, float factors[ROWS])
{
    UNROLLED (uint r = 0; r < ROWS; r++)
        UNROLLED (uint quad = 0; quad < HEAD_QUADS; quad++)
            result_if_inside(sum, own_row(r), quad, sums[at(sum, r, quad)] * factors[r]);
}
