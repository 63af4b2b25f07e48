// Where the k largest elements of each row are, the largest first.
//
// Reads      x [rows, cols]
// Writes     indices [rows, k]
// Numerics   of equal elements the first wins; NaN ranks last, so every index is inside the row
#include "operands.glsl"

#include "infinity.glsl"
#include "per_row.glsl"

// A candidate is a value and its index.
bool beats(vec2 a, vec2 b) { return a.x > b.x || (a.x == b.x && a.y < b.y); }
vec2 better(vec2 a, vec2 b) { return beats(a, b) ? a : b; }
vec4 better(vec4 a, vec4 b) { return vec4(better(a.xy, b.xy), 0, 0); }

#ifdef IN_SUBGROUPS
vec4 best_of_subgroup(vec4 own)
{
    const float highest = subgroupMax(own.x);
    return vec4(highest, subgroupMin(own.x == highest ? own.y : INFINITE), 0, 0);
}
#endif
TEAM_REDUCTION(team_best, better, best_of_subgroup)

vec2 best_after(uint row, vec2 last)
{
    vec2 best = vec2(-INFINITE, INFINITE);
    EACH_QUAD(quad) {
        const vec4 values = x(row, quad);
        UNROLLED (uint i = 0; i < 4; i++) {
            const vec2 own = vec2(isnan(values[i]) ? -INFINITE : values[i], 4 * quad + i);
            if (4 * quad + i < launch.cols && beats(last, own))
                best = better(best, own);
        }
    }
    return team_best(vec4(best, 0, 0)).xy;
}

void main()
{
    const uint row = team_row();
    vec2 last = vec2(INFINITE, -1);
    vec4 found = vec4(0);
    for (uint rank = 0; rank < launch.k; rank++) {
        last = best_after(row, last);
        found = mix(found, last.yyyy, equal(QUAD_LANES, uvec4(rank % 4)));
        if (team_stores() && team_member() == 0 && (rank % 4 == 3 || rank + 1 == launch.k))
            indices(row, rank / 4, mix(vec4(0), found, within(rank / 4, launch.k)));
    }
}
