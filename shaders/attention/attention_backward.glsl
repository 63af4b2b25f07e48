// The derivative of one score, for both backward kernels. With p the softmax's weight, which is
// computed again, and d = dy . v:
//     dscore = p * (d - dy . y)
#define BACKWARD
#include "attention.glsl"

#ifdef SUMS_GRADIENTS
float row_sums[ROWS];

void clear_gradient_sums()
{
    UNROLLED (uint r = 0; r < ROWS; r++)
        row_sums[r] = 0;
}

void store_gradient_sums()
{
    across_row_sum(row_sums);
    UNROLLED (uint r = 0; r < ROWS; r++)
        if (other_row(0) == 0)
            store_gradient_sum(own_row(r), row_sums[r]);
}
#else
void clear_gradient_sums() {}
void store_gradient_sums() {}
#endif

// For a score in the thread's row r. Gives the weight as the forward pass applied it, and the
// gradient of the scaled product.
vec2 differentiate(uint r, uint query, uint key, float product, float d, vec3 row_stats)
{
    const bool seen = sees(query, key) && query < launch.tokens;
    const vec2 score = score_of(query, key, product);
    const float p = weight_of(min(score.x - row_stats.x, 0)) * row_stats.y;
    const float keep = kept(query, key);
    const vec2 both = seen ? vec2(p * keep, p * (d * keep - row_stats.z)) : vec2(0);
    note_score_gradient(query, key, both.y);
#ifdef SUMS_GRADIENTS
    row_sums[r] += both.y;
#endif
    return vec2(both.x, both.y * score.y);
}

void store_scaled(uint sum, float scale)
{
    float factors[ROWS];
    UNROLLED (uint r = 0; r < ROWS; r++)
        factors[r] = scale;
    store(sum, factors);
}
