// How the tiled engine spreads a tile over its threads: teams of 8, each team sharing its ROWS rows.
// COLS is a multiple of 4.
layout(local_size_x = 128) in;

const uint THREADS = gl_WorkGroupSize.x, TEAM = 8, TEAMS = THREADS / TEAM, OWN_TILE = TEAMS * ROWS, OTHER_TILE = TEAM * COLS;
const uint SCORES = ROWS * COLS;

shared float team_values[OWN_TILE * TEAM];

uint team() { return gl_LocalInvocationIndex / TEAM; }
uint member() { return gl_LocalInvocationIndex % TEAM; }
uint own_row(uint r) { return team() + r * TEAMS; }
uint other_row(uint c) { return member() + c * TEAM; }

void across_row(inout float values[ROWS], bool take_max)
{
    barrier();
    UNROLLED (uint r = 0; r < ROWS; r++)
        team_values[own_row(r) * TEAM + member()] = values[r];
    barrier();
    UNROLLED (uint r = 0; r < ROWS; r++) {
        values[r] = team_values[own_row(r) * TEAM];
        UNROLLED (uint i = 1; i < TEAM; i++) {
            const float next = team_values[own_row(r) * TEAM + i];
            values[r] = take_max ? max(values[r], next) : values[r] + next;
        }
    }
}

void across_row_max(inout float values[ROWS]) { across_row(values, true); }
void across_row_sum(inout float values[ROWS]) { across_row(values, false); }
