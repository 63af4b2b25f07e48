// For kernels that reduce along rows. A team of TEAM threads shares each row, in workgroups of
// THREADS. A software device does best with teams of one, which need no barrier.
//
// IN_SUBGROUPS, a team is either one full subgroup or the whole workgroup. Otherwise any subgroup
// size will do. Either way, sums run in a fixed order.
layout(local_size_x = THREADS) in;

#ifdef IN_SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require

uint team_thread() { return TEAM < THREADS ? gl_SubgroupID * TEAM + gl_SubgroupInvocationID : gl_LocalInvocationIndex; }

shared vec4 team_values[TEAM < THREADS ? 1 : min(THREADS, 256)]; // One for each subgroup.

// Defines a function that gives every member of a team the combination of all their values.
#define TEAM_REDUCTION(name, combine, over_subgroup) \
    vec4 name(vec4 value) \
    { \
        value = over_subgroup(value); \
        if (TEAM < THREADS) \
            return value; \
        barrier(); \
        if (subgroupElect()) \
            team_values[gl_SubgroupID] = value; \
        barrier(); \
        value = team_values[0]; \
        for (uint i = 1; i < gl_NumSubgroups; i++) \
            value = combine(value, team_values[i]); \
        return value; \
    }
#else
uint team_thread() { return gl_LocalInvocationIndex; }

shared vec4 team_values[TEAM > 1 ? THREADS : 1];

// The first few members each combine a share of the values, and then all combine those.
#define TEAM_REDUCTION(name, combine, over_subgroup) \
    vec4 name(vec4 value) \
    { \
        if (TEAM == 1) \
            return value; \
        const uint LEADERS = 8, first = team_thread() - team_member(); \
        barrier(); \
        team_values[team_thread()] = value; \
        barrier(); \
        if (team_member() < LEADERS) { \
            for (uint i = LEADERS; i < TEAM; i += LEADERS) \
                value = combine(value, team_values[team_thread() + i]); \
            team_values[team_thread()] = value; \
        } \
        barrier(); \
        value = team_values[first]; \
        for (uint i = 1; i < LEADERS; i++) \
            value = combine(value, team_values[first + i]); \
        return value; \
    }
#endif

uint team_member() { return team_thread() % TEAM; }
uint unclamped_row() { return group_index() * (THREADS / TEAM) + team_thread() / TEAM; }

// Teams past the end must still reach the barriers: they repeat the last row, and store nothing.
uint team_row() { return min(unclamped_row(), launch.rows - 1); }
bool team_stores() { return unclamped_row() < launch.rows; }

#define EACH_QUAD(quad) for (uint quad = team_member(); quad < quads_of(launch.cols); quad += TEAM)

vec4 plus(vec4 a, vec4 b) { return a + b; }
TEAM_REDUCTION(team_sum, plus, subgroupAdd)
TEAM_REDUCTION(team_max, max, subgroupMax)

vec2 team_sum(vec2 values) { return team_sum(vec4(values, 0, 0)).xy; }
float team_sum(float value) { return team_sum(vec4(value, 0, 0, 0)).x; }
float team_max(float value) { return team_max(vec4(value, 0, 0, 0)).x; }
float max_of(vec4 v) { return max(max(v.x, v.y), max(v.z, v.w)); }
