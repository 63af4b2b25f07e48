// Carries the state through a sequence, a chunk at a time.
//
// Writes     y; or if it REPLAYS for the backward pass, each chunk's first state and its E
// Updates    in decoding, the KEPT state
// Dispatch   a workgroup to each slice of each head
#include "recurrence.glsl"

void main()
{
    uint slice;
    if (!locate(SLICES, slice))
        return;
    const uint first_kept = ((sequence * launch.heads + head) * SLICES + slice) * KEY_TILES;
    EACH_KEY_TILE(tile) {
        CARRIED(tile) = vec4(0);
#ifdef KEPT
        if (step.position > 0)
            CARRIED(tile) = kept(first_kept + tile, gl_LocalInvocationIndex);
#endif
    }

    for (chunk = 0; chunk < chunk_count(); chunk++) {
        vec4 e = LOAD_VALUES(v, slice);
        if (DELTA) {
            EACH_KEY_TILE(tile)
                add_product(LOAD_KEYS(k, tile) * decay_from_start(tile), AS_IS, CARRIED(tile), AS_IS);
            e -= take_sum();
            e -= product(pair_tile(N_AT), AS_IS, own_beta() * e, AS_IS);
        }
        const vec4 u = own_beta() * e;
#ifdef REPLAYS
        EACH_KEY_TILE(tile)
            states(state_row(slice, tile), gl_LocalInvocationIndex, CARRIED(tile));
        states(state_row(slice, KEY_TILES), gl_LocalInvocationIndex, e);
#else
        EACH_KEY_TILE(tile)
            add_product(LOAD_KEYS(q, tile) * decay_from_start(tile), AS_IS, CARRIED(tile), AS_IS);
        const vec4 result = launch.scale * product(pair_tile(P_AT), AS_IS, u, AS_IS);
        STORE(y, VALUE_QUADS, slice, result);
#endif
        EACH_KEY_TILE(tile)
            CARRIED(tile) = state_decay(tile) * CARRIED(tile) + product(LOAD_KEYS(k, tile) * decay_to_end(tile), TURNED, u, AS_IS);
    }

#ifdef KEPT
    EACH_KEY_TILE(tile)
        next_kept(first_kept + tile, gl_LocalInvocationIndex, CARRIED(tile));
#endif
}
