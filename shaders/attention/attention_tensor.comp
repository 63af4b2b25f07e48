// attention.comp on VK_NV_cooperative_matrix2. See include/attention_tensor.glsl.
const bool OWNS_KEYS = false;
#include "attention_tensor.glsl"

#define Results Sums(OWN_TILE, VALUE_SHARE)

const float LOWEST_PEAK = -1e30; // Still far above a masked score.

float larger(const in float a, const in float b) { return max(a, b); }
float either(const in float a, const in float b) { return a; }
float raised(const in uint r, const in uint c, const in float a, const in float b) { return max(a, b); }
float below(const in uint r, const in uint c, const in float value, const in float row_max) { return exp2(value - row_max); }

float store_stats(const in uint r, const in uint c, const in float total, const in float row_max)
{
    if (c == 0 && split == 0 && own_first + r < launch.tokens)
        stats(row_of(own_first + r), head, vec4(row_max / LOG2_E, share_of(total), 0, 0));
    return share_of(total);
}

// From one value for each row.
Results spread(Scores by_row)
{
    Results wide;
    coopMatReduceNV(wide, by_row, gl_CooperativeMatrixReduceRowNV, either);
    return wide;
}

void main()
{
    if (!locate(false))
        return;
    Left(OWN_TILE, KEY_WIDTH) queries;
    load_own(queries, q, Q, KEY_WIDTH);

    // The totals are by column until the end.
#ifdef SINKS
    Scores row_maxima = Scores(sinks(0, head) * LOG2_E), totals = Scores(1.0 / OTHER_TILE);
#else
    Scores row_maxima = Scores(LOWEST_PEAK), totals = Scores(0);
#endif
    Results sums = Results(0);

    EACH_TILE_OF_KEYS {
        Scores scores, higher, factors;
        dot_rows(scores, queries, k, K, KEY_WIDTH);
        scores = exponents_of(scores);
        coopMatReduceNV(higher, scores, gl_CooperativeMatrixReduceRowNV, larger);
        coopMatPerElementNV(higher, higher, raised, row_maxima);
        coopMatPerElementNV(factors, row_maxima, below, higher);
        coopMatPerElementNV(scores, scores, below, higher);
        row_maxima = higher;
        totals = totals * factors + scores;
        sums = sums * spread(factors);
        accumulate(sums, with_dropout(scores), v, V, VALUE_SHARE);
    }

    Scores shares;
    coopMatReduceNV(shares, totals, gl_CooperativeMatrixReduceRowNV, added);
    coopMatPerElementNV(shares, shares, store_stats, row_maxima);
    sums = sums * spread(shares);
    store_own(sums, y, DY, VALUE_SHARE);
}
