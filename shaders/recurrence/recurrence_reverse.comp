// Carries the state's gradient back through a sequence, a chunk at a time:
//
//     dU = P^T dY + (K e^(G[last] - G)) dS1        Z = dU - N^T b dU        dV = b Z
//     dS0 = e^G[last] dS1 + (Q e^G)^T dY - (K e^G)^T dV
//
// Writes     dv, and each chunk's dS1 and Z
// Dispatch   a workgroup to each slice of each head
#include "recurrence.glsl"

void main()
{
    uint slice;
    if (!locate(SLICES, slice))
        return;
    EACH_KEY_TILE(tile)
        CARRIED(tile) = vec4(0);

    for (chunk = chunk_count(); chunk-- > 0;) {
        const vec4 from_y = launch.scale * LOAD_VALUES(dy, slice);
        EACH_KEY_TILE(tile) {
            dstates(state_row(slice, tile), gl_LocalInvocationIndex, CARRIED(tile));
            add_product(LOAD_KEYS(k, tile) * decay_to_end(tile), AS_IS, CARRIED(tile), AS_IS);
        }
        vec4 z = product(pair_tile(P_AT), TURNED, from_y, AS_IS);
        if (DELTA)
            z -= product(pair_tile(N_AT), TURNED, own_beta() * z, AS_IS);
        dstates(state_row(slice, KEY_TILES), gl_LocalInvocationIndex, z);
        const vec4 to_v = own_beta() * z;
        STORE(dv, VALUE_QUADS, slice, to_v);

        EACH_KEY_TILE(tile) {
            if (DELTA)
                add_product(LOAD_KEYS(k, tile) * decay_from_start(tile), TURNED, -to_v, AS_IS);
            CARRIED(tile) = state_decay(tile) * CARRIED(tile) + product(LOAD_KEYS(q, tile) * decay_from_start(tile), TURNED, from_y, AS_IS);
        }
    }
}
