#include "reference/reference.h"

#include <math.h>

typedef struct query {
    size_t row, token, head;
    const double *q, *keys; // Its own, and the first of its head's.
} query;

static bool is_wanted(const ref_attention_spec *s, const query *at, size_t key)
{
    const size_t first = at->row * s->length, kv_head = at->head / (s->heads / s->kv_heads);
    if (s->segments && s->segments[first + key] != s->segments[first + at->token])
        return false;
    if (s->pool)
        return key % s->pool == s->pool - 1; // It stands for its block.
    const size_t blocks = s->block ? (s->length + s->block - 1) / s->block : 0;
    return !s->block ||
           s->chosen[((first + at->token) * s->kv_heads + kv_head) * blocks + key / s->block] != 0;
}

// Of an element, and those of the tokens before it in its pool.
static double pooled(const ref_attention_spec *s, const double *last, size_t stride)
{
    double sum = *last;
    for (size_t back = 1; back < s->pool; back++)
        sum += *(last - back * stride);
    return s->pool ? sum / (double)s->pool : sum;
}

// Minus infinity for a key that it does not see.
static double score(const ref_attention_spec *s, const query *at, size_t key)
{
    const double distance = (double)at->token - (double)key;
    if (key >= s->lengths[at->row] || !is_wanted(s, at, key) || (s->causal && distance < 0) ||
        (s->window && fabs(distance) >= (double)s->window && key >= s->sink_tokens))
        return -INFINITY;
    double sum = 0;
    for (size_t d = 0; d < s->d_head; d++)
        sum += at->q[d] *
               pooled(s, at->keys + key * s->kv_heads * s->d_head + d, s->kv_heads * s->d_head) *
               s->scale;
    if (s->cap > 0)
        sum = s->cap * tanh(sum / s->cap);
    if (s->slopes)
        sum -= s->slopes[at->head] * fabs(distance);
    if (s->key_bias)
        sum += s->key_bias[(at->row * s->length + key) * s->heads + at->head];
    const double entry = fmin(fmax(distance + (double)s->bias_ahead, 0), (double)s->distances - 1);
    return s->bias ? sum + s->bias[at->head * s->distances + (size_t)entry] : sum;
}

void ref_attention(const ref_attention_spec *s, const double *q, const double *k, const double *v,
                   double *out)
{
    const size_t d_value = s->d_value ? s->d_value : s->d_head;
    for (size_t i = 0; i < s->batch * s->length * s->heads; i++, out += d_value) {
        query at = {.row = i / s->heads / s->length,
                    .token = i / s->heads % s->length,
                    .head = i % s->heads,
                    .q = q + i * s->d_head};
        const size_t first = at.row * s->length * s->kv_heads + at.head / (s->heads / s->kv_heads);
        at.keys = k + first * s->d_head;

        double peak = s->sinks ? s->sinks[at.head] : -1e300;
        for (size_t key = 0; key < s->length; key++)
            peak = fmax(peak, score(s, &at, key));
        double total = s->sinks ? exp(s->sinks[at.head] - peak) : 0;
        for (size_t d = 0; d < d_value; d++)
            out[d] = 0;
        for (size_t key = 0; key < s->length; key++) {
            const double weight = exp(score(s, &at, key) - peak);
            const double kept =
                ref_dropout_factor(s->dropout, s->seed, s->salt,
                                   (at.row * s->heads + at.head) * s->length + at.token, key);
            total += weight;
            for (size_t d = 0; weight > 0 && d < d_value; d++)
                out[d] +=
                    weight * kept *
                    pooled(s, v + (first + key * s->kv_heads) * d_value + d, s->kv_heads * d_value);
        }
        for (size_t d = 0; total > 0 && d < d_value; d++)
            out[d] /= total;
    }
}
