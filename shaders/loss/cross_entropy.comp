// Each row's cross-entropy and, with it, the gradient of the weighted sum of them all.
//
// Reads      logits [rows, cols]; targets, an id for each row, of which those past cols are ignored;
//            loss_scale [1]
// Writes     losses [rows, 1]; gradient [rows, cols], which may be the logits' own memory;
//            or, in its place, hits [rows, 1]: 1 where no logit is above the target's
#include "operands.glsl"

#include "per_row.glsl"
#include "step.glsl"
#include "targets.glsl"

const float LOWEST = -3e38;

// A NaN passes, since the comparison fails.
vec4 exp_of(vec4 x) { return exp(mix(x, vec4(-100), lessThan(x, vec4(-100)))); }

// A piece of a row is 16 bytes: one quad, or in 16 bits two.
#ifdef OCTETS
const uint QUADS = 2;

vec4[QUADS] load_piece(uint row, uint piece)
{
    const uvec4 octet = logits(row, 0, piece, 0);
    return vec4[](unpack_quad(octet.xy), unpack_quad(octet.zw));
}

void store_piece(uint row, uint piece, vec4 quads[QUADS]) { gradient_or_hits(row, piece, uvec4(pack_quad(quads[0]), pack_quad(quads[1]))); }
void store_hit(uint row, bool hit) {}
#else
const uint QUADS = 1;

vec4[QUADS] load_piece(uint row, uint piece) { return vec4[](logits(row, piece)); }
void store_piece(uint row, uint piece, vec4 quads[QUADS]) { gradient_or_hits(row, piece, quads[0]); }
void store_hit(uint row, bool hit) { gradient_or_hits(row, 0, vec4(hit, 0, 0, 0)); }
#endif

#define EACH_PIECE(piece) for (uint piece = team_member(); piece < div_up(launch.cols, 4 * QUADS); piece += TEAM)

bvec4 is_target(uint quad, uint target) { return equal(4 * quad + QUAD_LANES, uvec4(target)); }

void main()
{
    const uint row = team_row();
    const uint target = target_of(row);

    // One loop finds the row maximum and the sum of exponentials, by rescaling as the row maximum rises.
    float row_max = LOWEST, total = 0, chosen = 0;
    EACH_PIECE(piece) {
        vec4 x[QUADS] = load_piece(row, piece);
        float higher = row_max;
        UNROLLED (uint i = 0; i < QUADS; i++) {
            x[i] = mix(vec4(LOWEST), x[i], within(QUADS * piece + i, launch.cols));
            higher = max(higher, max_of(x[i]));
        }
        total *= exp_of(vec4(row_max - higher)).x;
        row_max = higher;
        UNROLLED (uint i = 0; i < QUADS; i++) {
            total += sum_of(exp_of(x[i] - row_max));
            chosen += sum_of(mix(vec4(0), x[i], is_target(QUADS * piece + i, target)));
        }
    }
    const float row_row_max = team_max(row_max);
    const vec2 sums = team_sum(vec2(total * exp_of(vec4(row_max - row_row_max)).x, chosen));
    if (!team_stores())
        return;

    const bool counts = target < launch.cols;
    if (team_member() == 0)
        losses(row, 0, vec4(counts ? log(sums.x) + (row_row_max - sums.y) : 0, 0, 0, 0));
    if (!WITH_GRADIENT) {
        if (team_member() == 0)
            store_hit(row, counts && sums.y >= row_row_max);
        return;
    }
    const float weight = counts ? step.loss_weight * loss_scale(0, 0).x : 0;
    EACH_PIECE(piece) {
        vec4 x[QUADS] = load_piece(row, piece);
        UNROLLED (uint i = 0; i < QUADS; i++) {
            const uint quad = QUADS * piece + i;
            x[i] = padded((exp_of(x[i] - row_row_max) / sums.x - vec4(is_target(quad, target))) * weight, quad);
        }
        store_piece(row, piece, x);
    }
}
