// attention_dq.comp on matrix units. See include/attention_cooperative.glsl.
#define BACKWARD
#include "attention.glsl"

const bool OWNS_KEYS = false;
const uint OWN[] = {Q, DY}, OTHER[] = {K, V}, DOTS = 2, SUMS = 1, FIRST_SUMMED = 0;
#include "attention_cooperative_backward.glsl"

void result(uint sum, uint token, uint quad, vec4 value) { dq(row_of(token), first_quad(Q) + quad, value); }

void main()
{
    if (!locate(false))
        return;
    prefetch(keys_from(0));
    begin();
    stage_stats(own_first, OWN_TILE);

    clear_gradient_sums();
    EACH_KEY_TILE {
        barrier();
        stage();
        barrier();
        prefetch(keys_from(other_first + OTHER_TILE));
        take_tile();
    }
    store_gradient_sums();
    store(0, launch.scale);
    store_bias_edges();
}
