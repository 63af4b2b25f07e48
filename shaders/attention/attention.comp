// y = softmax(scale * Q K^T + mask) V, by an online softmax. See include/attention.glsl.
//
// Writes     y, shaped like q; stats, for each token and head the row maximum and 1 / the sum of
//            weights
#include "attention.glsl"

void result(uint sum, uint token, uint quad, vec4 value) { y(row_of(token), first_quad(DY) + quad, value); }

void main()
{
    if (!locate(false))
        return;
    float row_maxima[ROWS], totals[ROWS];
    UNROLLED (uint r = 0; r < ROWS; r++) {
#ifdef SINKS
        row_maxima[r] = sinks(0, head);
        totals[r] = float(other_row(0) == 0);
#else
        row_maxima[r] = MASKED;
        totals[r] = 0;
#endif
    }
    begin(Q);
    clear(0);

    EACH_KEY_TILE {
        float scores[SCORES];
        dot_rows(Q, K, scores);
        float higher[ROWS], factors[ROWS];
        UNROLLED (uint r = 0; r < ROWS; r++)
            higher[r] = row_maxima[r];
        UNROLLED (uint i = 0; i < SCORES; i++) {
            const uint query = own_first + own_row(i / COLS), key = other_first + other_row(i % COLS);
            const float score = score_of(query, key, scores[i]).x;
            scores[i] = sees(query, key) ? score : MASKED;
            higher[i / COLS] = max(higher[i / COLS], scores[i]);
        }
        across_row_max(higher);
        UNROLLED (uint r = 0; r < ROWS; r++) {
            factors[r] = weight_of(row_maxima[r] - higher[r]);
            totals[r] *= factors[r];
            row_maxima[r] = higher[r];
        }
        UNROLLED (uint i = 0; i < SCORES; i++) {
            const float weight = scores[i] == MASKED ? 0 : weight_of(scores[i] - row_maxima[i / COLS]);
            totals[i / COLS] += weight;
            scores[i] = weight * kept(own_first + own_row(i / COLS), other_first + other_row(i % COLS));
        }
        rescale(0, factors);
        accumulate(0, scores, V);
    }

    across_row_sum(totals);
    UNROLLED (uint r = 0; r < ROWS; r++) {
        totals[r] = share_of(totals[r]);
        if (other_row(0) == 0 && own_first + own_row(r) < launch.tokens)
            stats(row_of(own_first + own_row(r)), head, vec4(row_maxima[r], totals[r], 0, 0));
    }
    store(0, totals);
}
