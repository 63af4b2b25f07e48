// What a chunk's tokens have to do with each other, whatever the state: P, N and G.
//
// Dispatch   a workgroup to each chunk of each head
#define WRITES_PAIRS
#include "recurrence.glsl"

// A stronger decay leaves nothing that fp32 could show, and would cost G its digits.
const float LEAST_LOG_DECAY = -30;

const uint OF_K = 0, OF_G = 1, OF_Q = 2, OF_M = 3, OF_N = 4;
shared float betas[SIDE];

vec4 running_log_decay(vec4 own) { return sum_of_rows(clamp(own, LEAST_LOG_DECAY, 0), 0, ROW + 1); }

void store_pair(uint at, vec4 value)
{
    if (exists())
        pairs(token_row(ROW), head * PAIR_QUADS + at, value);
}

#ifdef CHANNEL_DECAYS
// The decay cannot be split between the two factors without overflow, so this is no product.
void find_pairs(inout vec4 p, inout vec4 m, out float g)
{
    g = 0;
    [[dont_unroll]] for (uint tile = 0; tile < KEY_TILES; tile++) {
        const vec4 own = running_log_decay(LOAD(log_decay, head, KEY_QUADS, tile));
        store_pair(G_AT + 4 * tile + QUAD, own);
        barrier();
        posted[OF_Q][ROW][QUAD] = LOAD_KEYS(q, tile);
        posted[OF_K][ROW][QUAD] = LOAD_KEYS(k, tile);
        posted[OF_G][ROW][QUAD] = own;
        barrier();
        [[dont_unroll]] for (uint quad = 0; quad < 4; quad++) {
            UNROLLED (uint j = 0; j < 4; j++) {
                const vec4 earlier = posted[OF_K][4 * QUAD + j][quad] * decay(posted[OF_G][ROW][quad] - posted[OF_G][4 * QUAD + j][quad]);
                p[j] += dot(posted[OF_Q][ROW][quad], earlier);
                m[j] += dot(posted[OF_K][ROW][quad], earlier);
            }
        }
    }
}
#else
void find_pairs(inout vec4 p, inout vec4 m, out float g)
{
    [[dont_unroll]] for (uint tile = 0; tile < KEY_TILES; tile++) {
        const vec4 keys = LOAD_KEYS(k, tile);
        p += product(LOAD_KEYS(q, tile), AS_IS, keys, TURNED);
        if (DELTA)
            m += product(keys, AS_IS, keys, TURNED);
    }
    g = running_log_decay(vec4(is_real() ? log_decay(token_row(ROW), head) : 0)).x;
    posted[OF_G][ROW][QUAD] = vec4(g);
    barrier();
    UNROLLED (uint j = 0; j < 4; j++) {
        const float factor = decay(g - posted[OF_G][4 * QUAD + j][0]).x;
        p[j] *= factor;
        m[j] *= factor;
    }
}
#endif

// N = M - N b M, so each row of N follows from its own later columns.
vec4 solve(vec4 m, float own_beta)
{
    barrier();
    posted[OF_M][ROW][QUAD] = posted[OF_N][ROW][QUAD] = m;
    if (QUAD == 0)
        betas[ROW] = own_beta;
    [[dont_unroll]] for (uint l = SIDE - 2; l > 0; l--) {
        barrier();
        const float settled = posted[OF_N][ROW][l / 4][l % 4];
        barrier();
        posted[OF_N][ROW][QUAD] = m -= settled * betas[l] * posted[OF_M][l][QUAD];
    }
    return m;
}

void main()
{
    if (!locate(chunk_count(), chunk))
        return;
    vec4 p = vec4(0), m = vec4(0);
    float g, own_beta = 1;
    find_pairs(p, m, g);
#ifdef HAS_BETA
    own_beta = is_real() ? beta(token_row(ROW), head) : 0;
#endif
    if (DELTA)
        m = solve(mix(vec4(0), m, before_row()), own_beta);
    store_pair(P_AT + QUAD, mix(vec4(0), p, up_to_row()));
    if (DELTA)
        store_pair(N_AT + QUAD, m);
    if (QUAD == 0)
        store_pair(GATES_AT, vec4(g, own_beta, 0, 0));
}
