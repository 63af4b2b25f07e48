// attention.comp on matrix units. See include/attention_cooperative.glsl.
//
// Method     the online softmax needs no exact row maximum, only one that keeps the weights in range.
//            So it is raised only when a score passes it by HEADROOM, which is rare after the first
//            strip, and in all other strips no lane needs another's scores.
#include "attention.glsl"

const bool OWNS_KEYS = false;
const uint OWN[] = {Q, Q}, OTHER[] = {K, V}, DOTS = 1, SUMS = 1, FIRST_SUMMED = 1;
#include "attention_cooperative.glsl"

const float HEADROOM = 8;        // In powers of 2.
const float LOWEST_MAXIMUM = -1e30; // Still far above a masked score.

MatrixSum row_maxima[ROW_TILES];  // Of each row, times EXPONENT_SCALE.
MatrixSum totals[ROW_TILES]; // Of the weights, by column, until the end.

void result(uint sum, uint token, uint quad, vec4 value) { y(row_of(token), first_quad(DY) + quad, value); }

void find_scores(uint strip, out MatrixSum scores[SCORES])
{
    dot_rows(0, strip, scores);
    adjust(strip, scores);
    apply_mask(strip, scores);
}

float highest(MatrixSum scores[SCORES], uint r, uint e)
{
    float found = scores[r * COL_TILES][e];
    UNROLLED (uint c = 1; c < COL_TILES; c++)
        found = max(found, scores[r * COL_TILES + c][e]);
    return found;
}

void raise_row_maxima(MatrixSum scores[SCORES])
{
    EACH_ROW_TILE(r) {
        MatrixSum tops = zero_sums();
        EACH_ELEMENT(e)
            tops[e] = highest(scores, r, e);
        across_rows(tops, true);
        EACH_ELEMENT(e) {
            const float row_max = max(row_maxima[r][e], tops[e] * EXPONENT_SCALE), factor = exp2(row_maxima[r][e] - row_max);
            row_maxima[r][e] = row_max;
            totals[r][e] *= factor;
            UNROLLED (uint c = 0; c < CHANNEL_TILES; c++)
                sums[sum_index(0, r, c)][e] *= factor;
        }
    }
}

bool passes_headroom(MatrixSum scores[SCORES])
{
    float excess = 0;
    EACH_ROW_TILE(r)
        EACH_ELEMENT(e)
            excess = max(excess, highest(scores, r, e) * EXPONENT_SCALE - row_maxima[r][e]);
    return excess > HEADROOM;
}

void weigh(uint strip, MatrixSum scores[SCORES])
{
    UNROLLED (uint i = 0; i < SCORES; i += 2) {
        const uint r = i / COL_TILES, c = i % COL_TILES;
        EACH_ELEMENT(e) {
            const uint query = own_first + own_row(r, e);
            const uvec2 keys = other_first + strip + uvec2(other_row(c, e), other_row(c + 1, e));
            const vec2 weights = exp2(vec2(scores[i][e], scores[i + 1][e]) * EXPONENT_SCALE - row_maxima[r][e]);
            totals[r][e] += weights.x + weights.y;
            put_weights(0, r, c, e, weights * vec2(kept(query, keys.x), kept(query, keys.y)));
        }
    }
}

void take_strip(uint strip)
{
    MatrixSum scores[SCORES];
    find_scores(strip, scores);
    if (any_lane(passes_headroom(scores)))
        raise_row_maxima(scores);
    weigh(strip, scores);
    accumulate(strip);
}

// Takes strips while the row maxima serve, and returns the first one that needs higher ones.
uint take_easy_strips(uint strip)
{
    [[dont_unroll]] for (; strip < OTHER_TILE; strip += STRIP) {
        MatrixSum scores[SCORES];
        find_scores(strip, scores);
        if (any_lane(passes_headroom(scores)))
            break;
        weigh(strip, scores);
        accumulate(strip);
    }
    return strip;
}

void take_tile()
{
    if (OTHER_TILE == STRIP) {
        take_strip(0);
        return;
    }
    for (uint strip = 0; (strip = take_easy_strips(strip)) < OTHER_TILE; strip += STRIP)
        take_strip(strip);
}

void main()
{
    if (!locate(false))
        return;
    prefetch(keys_from(0));
    begin();
    EACH_ROW_TILE(r) {
        row_maxima[r] = totals[r] = zero_sums();
        EACH_ELEMENT(e) {
#ifdef SINKS
            row_maxima[r][e] = sinks(0, head) * LOG2_E;
            totals[r][e] = 1.0 / MATRIX_N;
#else
            row_maxima[r][e] = LOWEST_MAXIMUM;
#endif
        }
    }

    EACH_KEY_TILE {
        barrier();
        stage();
        barrier();
        prefetch(keys_from(other_first + OTHER_TILE));
        take_tile();
    }

    subgroup_barrier();
    EACH_ROW_TILE(r) {
        across_rows(totals[r], false);
        EACH_ELEMENT(e) {
            const uint query = own_first + own_row(r, e);
            const float share = share_of(totals[r][e]);
            if (split == 0 && element_col(e) == 0 && query < launch.tokens)
                stats(row_of(query), head, vec4(row_maxima[r][e] / LOG2_E, share, 0, 0));
            UNROLLED (uint c = 0; c < CHANNEL_TILES; c++)
                sums[sum_index(0, r, c)][e] *= share;
        }
    }
    store(0, 1);
}
