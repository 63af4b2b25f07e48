// Attention's gradients for the keys and values, summed over the query heads that share them:
// dk = scale * dscores^T Q, and dv = weights^T dy. See include/attention.glsl.
#include "attention_backward.glsl"

#include "attention_key_results.glsl"

void main()
{
    if (!locate(true))
        return;
    begin(K);
    begin(V);
    clear(DK);
    clear(DV);

    for (; head < (kv_head + 1) * launch.group; head++) {
        clear_gradient_sums();
        EACH_QUERY_TILE {
            float scores[SCORES], d[SCORES];
            dot_rows(K, Q, scores);
            dot_rows(V, DY, d);
            UNROLLED (uint c = 0; c < COLS; c++) {
                const uint query = other_first + other_row(c);
                const vec3 row_stats = stats(row_of(query), head).xyz;
                UNROLLED (uint r = 0; r < ROWS; r++) {
                    const uint i = r * COLS + c;
                    const vec2 both = differentiate(r, query, own_first + own_row(r), scores[i], d[i], row_stats);
                    scores[i] = both.x;
                    d[i] = both.y;
                }
            }
            accumulate(DV, scores, DY);
            accumulate(DK, d, Q);
        }
        store_gradient_sums();
    }
    store_scaled(DK, launch.scale);
    store_scaled(DV, 1);
}
