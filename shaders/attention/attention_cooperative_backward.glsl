// The derivative of a tile's scores, for both backward kernels on matrix units. As in
// attention_backward.glsl:  dscore = p * (d - dy . y)
#include "attention_cooperative.glsl"

// For `count` queries: log2 of the sum of their weights, and dy . y. One past the end gets weights
// of 0. Those of the other side lie as its rows do.
void stage_stats(uint first, uint count)
{
    for (uint row = gl_LocalInvocationIndex; row < count; row += THREADS) {
        const vec3 saved = stats(row_of(first + row), head).xyz;
        const uint at = OWNS_KEYS ? staged_row(row) : row;
        put_float(LOG_TOTALS + at, first + row < launch.tokens ? saved.x * LOG2_E - log2(saved.y) : -MASKED);
        put_float(DELTAS + at, saved.z);
    }
}

// One of those for each element of scores[r * COL_TILES + c].
MatrixSum stats_matrix(uint part, uint strip, uint r, uint c)
{
    MatrixSum values;
    if (OWNS_KEYS)
        load_by_col(values, words, part + strip + c * MATRIX_N);
    else
        load_by_row(values, words, part + first_own_row(r));
    return values;
}

#ifdef SUMS_GRADIENTS
MatrixSum row_sums[ROW_TILES];

void clear_gradient_sums()
{
    EACH_ROW_TILE(r)
        row_sums[r] = zero_sums();
}

// This overwrites the staged statistics.
void store_gradient_sums()
{
    barrier();
    EACH_ROW_TILE(r) {
        across_rows(row_sums[r], false);
        EACH_ELEMENT(e)
            if (element_col(e) == 0)
                store_gradient_sum(own_row(r, e), row_sums[r][e]);
    }
}
#else
void clear_gradient_sums() {}
void store_gradient_sums() {}
#endif

// Puts the scores' gradients as the weights of sum 0. The keys' kernel also gets the weights of the
// forward pass, for sum 1.
void differentiate(uint strip)
{
    MatrixSum p[SCORES], d[SCORES];
    dot_rows(0, strip, p);
    if (!CAPPED) // A cap waits, since its slope is needed too.
        adjust(strip, p);
    apply_mask(strip, p);
    dot_rows(1, strip, d);

    UNROLLED (uint i = 0; i < SCORES; i++) {
        const uint r = i / COL_TILES, c = i % COL_TILES;
        const MatrixSum log_totals = stats_matrix(LOG_TOTALS, strip, r, c), deltas = stats_matrix(DELTAS, strip, r, c);
        EACH_ELEMENT(e) {
            const uint own = own_first + own_row(r, e), other = other_first + strip + other_row(c, e);
            const uint query = OWNS_KEYS ? other : own, key = OWNS_KEYS ? own : other;
            const vec2 score = CAPPED ? score_of(query, key, p[i][e]) : vec2(0, 1);
            const float exponent = !CAPPED ? p[i][e] * EXPONENT_SCALE : p[i][e] == MASKED ? MASKED : score.x * LOG2_E;
            const float weight = exp2(exponent - log_totals[e]), keep = kept(query, key);
            const float gradient = weight * (d[i][e] * keep - deltas[e]);
            note_score_gradient(query, key, gradient);
#ifdef SUMS_GRADIENTS
            row_sums[r][e] += gradient;
#endif
            d[i][e] = gradient * score.y;
            p[i][e] = weight * keep;
        }
    }
    UNROLLED (uint i = 0; i < SCORES; i += 2) {
        EACH_ELEMENT(e) {
            put_weights(0, i / COL_TILES, i % COL_TILES, e, vec2(d[i][e], d[i + 1][e]));
            if (OWNS_KEYS)
                put_weights(1, i / COL_TILES, i % COL_TILES, e, vec2(p[i][e], p[i + 1][e]));
        }
    }
}

void take_strip(uint strip)
{
    differentiate(strip);
    accumulate(strip);
}

void take_tile()
{
    if (OTHER_TILE == STRIP)
        take_strip(0);
    else
        [[dont_unroll]] for (uint strip = 0; strip < OTHER_TILE; strip += STRIP)
            take_strip(strip);
}
