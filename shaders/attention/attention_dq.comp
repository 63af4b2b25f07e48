// Attention's gradient for the queries: dq = scale * dscores K. See include/attention.glsl.
#include "attention_backward.glsl"

void result(uint sum, uint token, uint quad, vec4 value) { dq(row_of(token), first_quad(Q) + quad, value); }

void main()
{
    if (!locate(false))
        return;
    vec3 row_stats[ROWS];
    UNROLLED (uint r = 0; r < ROWS; r++)
        row_stats[r] = stats(row_of(own_first + own_row(r)), head).xyz;
    begin(Q);
    begin(DY);
    clear(0);

    clear_gradient_sums();
    EACH_KEY_TILE {
        float scores[SCORES], d[SCORES];
        dot_rows(Q, K, scores);
        dot_rows(DY, V, d);
        UNROLLED (uint i = 0; i < SCORES; i++)
            scores[i] = differentiate(i / COLS, own_first + own_row(i / COLS), other_first + other_row(i % COLS),
                                      scores[i], d[i], row_stats[i / COLS]).y;
        accumulate(0, scores, K);
    }
    store_gradient_sums();
    store_scaled(0, launch.scale);
    store_bias_edges();
}
