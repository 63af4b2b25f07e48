// attention_dkv.comp on matrix units. See include/attention_cooperative.glsl.
#define BACKWARD
#include "attention.glsl"

const bool OWNS_KEYS = true;
const uint OWN[] = {K, V}, OTHER[] = {Q, DY}, DOTS = 2, SUMS = 2, FIRST_SUMMED = 0;
#include "attention_cooperative_backward.glsl"
#include "attention_key_results.glsl"

void main()
{
    if (!locate(true))
        return;
    begin();

    for (; head < (kv_head + 1) * launch.group; head++) {
        clear_gradient_sums();
        prefetch(queries_start());
        EACH_QUERY_TILE {
            barrier();
            stage();
            stage_stats(other_first, OTHER_TILE);
            barrier();
            prefetch(other_first + OTHER_TILE);
            take_tile();
        }
        store_gradient_sums();
    }
    store(DK, launch.scale);
    store(DV, 1);
}
