// include/norm_backward.glsl, reading each row once and leaving the epilogue's column sums.
//
// Dispatch   a workgroup is one team, and takes `strip` rows; each thread keeps to HELD quads
// Writes     sum_parts [strips, SUMS * padded cols]
#include "norm_backward.glsl"

// Two rows at a time keep twice the loads in flight, for half the barriers.
const uint ROWS = 2 / HELD;

#define EACH_HELD(h) UNROLLED (uint h = 0; h < HELD; h++)
#define EACH_ROW(r) UNROLLED (uint r = 0; r < ROWS; r++)

bool is_inside(uint h) { return team_member() + h * TEAM < quads_of(launch.cols); }
uint held_quad(uint h) { return min(team_member() + h * TEAM, quads_of(launch.cols) - 1); }

vec4 gains[HELD], sums[HELD * SUMS];

void take_rows(uint first, uint end)
{
    vec4 xs[ROWS * HELD], dys[ROWS * HELD];
    vec2 moments[ROWS], terms[2] = {vec2(0), vec2(0)};
    EACH_ROW(r) {
        const uint row = min(first + r, end - 1);
        moments[r] = stats(row, 0).xy;
        EACH_HELD(h) {
            const uint i = r * HELD + h;
            xs[i] = x(row, held_quad(h));
            dys[i] = dy(row, held_quad(h));
            terms[r] += is_inside(h) ? mean_terms(xs[i], dys[i] * gains[h], moments[r]) : vec2(0);
        }
    }
    const vec4 means = team_sum(vec4(terms[0], terms[1])) / float(launch.cols);
    EACH_ROW(r) {
        EACH_HELD(h) {
            const uint i = r * HELD + h;
            if (first + r < end && is_inside(h)) {
                finish_quad(first + r, held_quad(h), xs[i], dys[i], gains[h], moments[r], r == 0 ? means.xy : means.zw);
                UNROLLED (uint s = 0; s < SUMS; s++)
                    sums[h * SUMS + s] += sum_terms[s];
            }
        }
    }
}

void main()
{
    const uint first = group_index() * launch.strip, end = min(first + launch.strip, launch.rows);
    if (first >= end)
        return;
    EACH_HELD(h)
        gains[h] = weight(0, held_quad(h));
    UNROLLED (uint i = 0; i < HELD * SUMS; i++)
        sums[i] = vec4(0);
    [[dont_unroll]] for (uint row = first; row < end; row += ROWS)
        take_rows(row, end);
    UNROLLED (uint i = 0; i < HELD * SUMS; i++)
        if (is_inside(i / SUMS))
            sum_parts(group_index(), i % SUMS * quads_of(launch.cols) + held_quad(i / SUMS), sums[i]);
}
