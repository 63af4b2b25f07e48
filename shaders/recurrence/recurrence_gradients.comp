// The gradients of q, k, the decay and beta, from a chunk's first state and its last one's gradient:
//
//     dP = dY U^T        dM = -dV U^T        dbeta = Z . E
//
// Each of q and k is multiplied by e^G where it looks back, and k by e^-G where it is looked at, so
// G's gradient is the factor times its own gradient, with that sign.
//
// Writes     dq and dk for every head, even where several share them
// Dispatch   a workgroup to each chunk of each head
#include "recurrence.glsl"

const uint OF_K = 0, OF_G = 1, OF_Q = 2, OF_P = 3, OF_M = 4;

#define EACH_SLICE(slice) [[dont_unroll]] for (uint slice = 0; slice < SLICES; slice++)

vec4 own_u(uint slice) { return own_beta() * states(state_row(slice, KEY_TILES), gl_LocalInvocationIndex); }
vec4 own_dv(uint slice) { return own_beta() * dstates(state_row(slice, KEY_TILES), gl_LocalInvocationIndex); }
vec4 own_dy(uint slice) { return launch.scale * LOAD_VALUES(dy, slice); }

// The sums along rows 4 * quad to 4 * quad + 3.
vec4 sums_along_rows(vec4 value, uint quad)
{
    barrier();
    posted[0][ROW][QUAD] = value;
    barrier();
    vec4 totals = vec4(0);
    [[dont_unroll]] for (uint i = 0; i < 4; i++)
        UNROLLED (uint j = 0; j < 4; j++)
            totals[j] += sum_of(posted[0][4 * quad + j][i]);
    return totals;
}

// One number for each token and head. The last head pads the row.
#define STORE_BY_HEAD(name, value) { \
    const float total = sums_along_rows(value, ROW / 4)[ROW % 4]; \
    if (exists() && (QUAD == 0 || (head + 1 == launch.heads && head + QUAD < 4 * quads_of(launch.heads)))) \
        name(token_row(ROW), head + QUAD, QUAD == 0 && is_real() ? total : 0); }

// The gradients of a tile's queries, of its keys as they look back, and as they are looked at.
struct Gradients { vec4 q, looking, seen; };

Gradients through_pairs(vec4 dp, vec4 dm, vec4 queries, vec4 keys, uint tile)
{
    Gradients d = Gradients(vec4(0), vec4(0), vec4(0));
    if (!BY_CHANNEL) {
        UNROLLED (uint j = 0; j < 4; j++) {
            const float factor = decay(log_decay_at(ROW, 0) - log_decay_at(4 * QUAD + j, 0)).x;
            dp[j] *= factor;
            dm[j] *= factor;
        }
        d.q = product(dp, AS_IS, keys, AS_IS);
        if (DELTA) {
            d.looking = product(dm, AS_IS, keys, AS_IS);
            add_product(dm, TURNED, keys, AS_IS);
        }
        d.seen = product(dp, TURNED, queries, AS_IS);
        return d;
    }
    const vec4 own = log_decay_at(ROW, tile);
    barrier();
    posted[OF_Q][ROW][QUAD] = queries;
    posted[OF_K][ROW][QUAD] = keys;
    posted[OF_G][ROW][QUAD] = own;
    posted[OF_P][ROW][QUAD] = dp;
    posted[OF_M][ROW][QUAD] = dm;
    barrier();
    [[dont_unroll]] for (uint j = 0; j < SIDE; j++) {
        const vec4 factor = decay(-abs(own - posted[OF_G][j][QUAD])), key = factor * posted[OF_K][j][QUAD];
        d.q += posted[OF_P][ROW][j / 4][j % 4] * key;
        d.seen += posted[OF_P][j][ROW / 4][ROW % 4] * factor * posted[OF_Q][j][QUAD];
        if (DELTA) {
            d.looking += posted[OF_M][ROW][j / 4][j % 4] * key;
            d.seen += posted[OF_M][j][ROW / 4][ROW % 4] * key;
        }
    }
    return d;
}

void main()
{
    if (!locate(chunk_count(), chunk))
        return;
    vec4 dm = vec4(0), to_beta = vec4(0), to_decay = vec4(0);
    EACH_SLICE(slice)
        add_product(own_dy(slice), AS_IS, own_u(slice), TURNED);
    // A token's pair with itself has no decay. Left in, its two terms would cancel only roughly.
    const vec4 all_dp = take_sum(), dp = mix(vec4(0), all_dp, before_row());
    const float own_dp = sums_along_rows(mix(vec4(0), all_dp - dp, up_to_row()), ROW / 4)[ROW % 4];
#ifdef HAS_BETA
    EACH_SLICE(slice) {
        if (DELTA)
            add_product(-own_dv(slice), AS_IS, own_u(slice), TURNED);
        to_beta += dstates(state_row(slice, KEY_TILES), gl_LocalInvocationIndex) * states(state_row(slice, KEY_TILES), gl_LocalInvocationIndex);
    }
    if (DELTA)
        dm = mix(vec4(0), take_sum(), before_row());
    STORE_BY_HEAD(dbeta, to_beta)
#endif

    [[dont_unroll]] for (uint tile = 0; tile < KEY_TILES; tile++) {
        const vec4 queries = LOAD_KEYS(q, tile), keys = LOAD_KEYS(k, tile);
        Gradients d = through_pairs(dp, dm, queries, keys, tile);
        EACH_SLICE(slice)
            add_product(own_dy(slice), AS_IS, states(state_row(slice, tile), gl_LocalInvocationIndex), TURNED);
        d.q += take_sum() * decay_from_start(tile);
        if (DELTA) {
            EACH_SLICE(slice)
                add_product(own_dv(slice), AS_IS, states(state_row(slice, tile), gl_LocalInvocationIndex), TURNED);
            d.looking -= take_sum() * decay_from_start(tile);
        }
        vec4 carried = vec4(0);
        EACH_SLICE(slice) {
            const vec4 last = dstates(state_row(slice, tile), gl_LocalInvocationIndex);
            add_product(own_u(slice), AS_IS, last, TURNED);
            carried += last * states(state_row(slice, tile), gl_LocalInvocationIndex);
        }
        const vec4 written = take_sum() * decay_to_end(tile);
        STORE(dq, KEY_QUADS, tile, d.q + own_dp * keys);
        STORE(dk, KEY_QUADS, tile, d.looking + d.seen + written + own_dp * queries);

        // A token's decay acts on what later tokens read, on what earlier ones wrote, and on S0.
        vec4 own = sum_of_rows(queries * d.q + keys * (d.looking - d.seen), ROW, SIDE);
        own += sum_of_rows(keys * written, 0, ROW);
        own += sums_along_rows(carried, QUAD) * decay(log_decay_at(SIDE - 1, tile));
        to_decay += own;
#ifdef CHANNEL_DECAYS
        STORE(dlog_decay, KEY_QUADS, tile, is_real() ? own : vec4(0));
#endif
    }
#ifndef CHANNEL_DECAYS
    STORE_BY_HEAD(dlog_decay, to_decay)
#endif
}
