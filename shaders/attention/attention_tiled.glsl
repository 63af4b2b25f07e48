// The attention engine for GPUs: tiles in shared memory, sums in registers. Heads pass through
// in slices of 32 channels, so 16 KiB of shared memory serve any head size.
#include "attention_engine.glsl"
#include "attention_teams.glsl"

const uint SLICES = (HEAD_QUADS + TEAM - 1) / TEAM;
const uint PITCH = TEAM + 1, WEIGHT_PITCH = OTHER_TILE / 4 + 1; // Odd, to spread over the banks.

shared vec4 own_tile[OWN_TILE * WEIGHT_PITCH]; // A slice of an operand, or the weights.
shared vec4 other_tile[OTHER_TILE * PITCH];

vec4 sums[2 * ROWS * SLICES];

uint at(uint sum, uint r, uint slice) { return (sum * ROWS + r) * SLICES + slice; }

void begin(uint own) {}

void stage_other(uint other, uint slice)
{
#ifdef CROWDED // Unrolled, every row's address would keep a register.
    [[dont_unroll]]
#else
    [[unroll]]
#endif
    for (uint i = 0; i < OTHER_TILE / TEAMS; i++) {
        const uint row = team() + i * TEAMS;
        other_tile[row * PITCH + member()] = head_quad(other, other_first + row, slice * TEAM + member());
    }
}

void dot_rows(uint own, uint other, out float scores[SCORES])
{
    UNROLLED (uint i = 0; i < SCORES; i++)
        scores[i] = 0;
    [[dont_unroll]] for (uint slice = 0; slice < div_up(quads_in(other), TEAM); slice++) {
        barrier();
        UNROLLED (uint r = 0; r < ROWS; r++)
            own_tile[own_row(r) * PITCH + member()] = head_quad(own, own_first + own_row(r), slice * TEAM + member());
        stage_other(other, slice);
        barrier();
        [[dont_unroll]] for (uint quad = 0; quad < min(TEAM, quads_in(other) - slice * TEAM); quad++) {
            UNROLLED (uint c = 0; c < COLS; c++) {
                const vec4 theirs = other_tile[other_row(c) * PITCH + quad];
                UNROLLED (uint r = 0; r < ROWS; r++) {
                    const vec4 ours = own_tile[own_row(r) * PITCH + quad];
                    UNROLLED (uint i = 0; i < 4; i++)
                        scores[r * COLS + c] = fma(ours[i], theirs[i], scores[r * COLS + c]);
                }
            }
        }
    }
}

void clear(uint sum)
{
    UNROLLED (uint i = 0; i < ROWS * SLICES; i++)
        sums[at(sum, 0, i)] = vec4(0);
}

void rescale(uint sum, float factors[ROWS])
{
    UNROLLED (uint i = 0; i < ROWS * SLICES; i++)
        sums[at(sum, 0, i)] *= factors[i / SLICES];
}

void accumulate(uint sum, float weights[SCORES], uint other)
{
    barrier();
    UNROLLED (uint i = 0; i < SCORES; i += 4)
        own_tile[own_row(i / COLS) * WEIGHT_PITCH + i % COLS / 4 * TEAM + member()] =
            vec4(weights[i], weights[i + 1], weights[i + 2], weights[i + 3]);

    UNROLLED (uint slice = 0; slice < div_up(quads_in(other), TEAM); slice++) {
        if (slice > 0)
            barrier();
        stage_other(other, slice);
        barrier();
        vec4 added[ROWS];
        UNROLLED (uint r = 0; r < ROWS; r++)
            added[r] = vec4(0);
        // A quad of weights is one member's: for rows of the other side that are TEAM apart.
        [[dont_unroll]] for (uint quad = 0; quad < OTHER_TILE / 4; quad++) {
            UNROLLED (uint i = 0; i < 4; i++) {
                const uint row = quad % TEAM + (quad / TEAM * 4 + i) * TEAM;
                const vec4 theirs = other_tile[row * PITCH + member()];
                UNROLLED (uint r = 0; r < ROWS; r++)
                    added[r] += own_tile[own_row(r) * WEIGHT_PITCH + quad][i] * theirs;
            }
        }
        // Indexed by an outer loop, the sums would leave registers before it is unrolled.
        UNROLLED (uint i = 0; i < ROWS * SLICES; i++)
            if (i % SLICES == slice)
                sums[at(sum, 0, i)] += added[i / SLICES];
    }
}

void store(uint sum, float factors[ROWS])
{
    UNROLLED (uint i = 0; i < ROWS * SLICES; i++)
        result_if_inside(sum, own_row(i / SLICES), i % SLICES * TEAM + member(), sums[at(sum, 0, i)] * factors[i / SLICES]);
}
