// attention_dkv.comp on VK_NV_cooperative_matrix2. See include/attention_tensor.glsl.
#define BACKWARD
const bool OWNS_KEYS = true;
#include "attention_tensor.glsl"

void main()
{
    if (!locate(true))
        return;
    Left(OWN_TILE, KEY_WIDTH) keys;
    Left(OWN_TILE, VALUE_WIDTH) values;
    load_own(keys, k, K, KEY_WIDTH);
    load_own(values, v, V, VALUE_WIDTH);
    Sums(OWN_TILE, KEY_SHARE) key_sums = Sums(OWN_TILE, KEY_SHARE)(0);
    Sums(OWN_TILE, VALUE_SHARE) value_sums = Sums(OWN_TILE, VALUE_SHARE)(0);

    for (; head < (kv_head + 1) * launch.group; head++) {
        clear_gradient_sums();
        for (other_first = tile_of(queries_start()); other_first < queries_end(); other_first += OTHER_TILE) {
            stage_stats(other_first);
            Scores products, d;
            dot_rows(products, keys, q, Q, KEY_WIDTH);
            dot_rows(d, values, dy, DY, VALUE_WIDTH);
            const Scores weights = weights_of(products);
            accumulate(value_sums, with_dropout(weights), dy, DY, VALUE_SHARE);
            accumulate(key_sums, through_cap(gradients_of(weights, d), products), q, Q, KEY_SHARE);
        }
        store_gradient_sums();
    }

    key_sums = key_sums * launch.scale;
    store_own(key_sums, dk, K, KEY_SHARE);
    store_own(value_sums, dv, V, VALUE_SHARE);
}
