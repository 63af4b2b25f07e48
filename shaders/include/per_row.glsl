// For kernels that reduce along rows. A team of TEAM threads shares each row; a software device does
// best with teams of one, which need no barrier. Any subgroup size will do, and sums run in a
// fixed order.
layout(local_size_x = 128) in;

shared vec2 team_values[TEAM > 1 ? 128 : 1];

uint team_member() { return gl_LocalInvocationIndex % TEAM; }
uint unclamped_row() { return group_index() * (128 / TEAM) + gl_LocalInvocationIndex / TEAM; }

// Teams past the end must still reach the barriers: they repeat the last row, and store nothing.
uint team_row() { return min(unclamped_row(), launch.rows - 1); }
bool team_stores() { return unclamped_row() < launch.rows; }

#define EACH_QUAD(quad) for (uint quad = team_member(); quad < quads_of(launch.cols); quad += TEAM)

// Defines a function that gives every member of a team the combination of all their values.
#define TEAM_REDUCTION(name, combine) \
    vec2 name(vec2 value) \
    { \
        if (TEAM == 1) \
            return value; \
        barrier(); \
        team_values[gl_LocalInvocationIndex] = value; \
        barrier(); \
        const uint first = gl_LocalInvocationIndex - team_member(); \
        vec2 result = team_values[first]; \
        for (uint i = 1; i < TEAM; i++) \
            result = combine(result, team_values[first + i]); \
        return result; \
    }

vec2 plus(vec2 a, vec2 b) { return a + b; }
TEAM_REDUCTION(team_sum, plus)
TEAM_REDUCTION(team_max, max)
