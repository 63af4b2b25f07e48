#include "reference/reference.h"

#include <math.h>

typedef struct query {
    size_t row, token, head;
    const double *q, *keys; // Its own, and the first of its head's.
} query;

// Minus infinity for a key that it does not see.
static double score(const ref_attention_spec *s, const query *at, size_t key)
{
    const double distance = (double)at->token - (double)key;
    if (key >= s->lengths[at->row] || (s->causal && distance < 0) ||
        (s->window && fabs(distance) >= (double)s->window && key >= s->sink_tokens))
        return -INFINITY;
    double sum = 0;
    for (size_t d = 0; d < s->d_head; d++)
        sum += at->q[d] * at->keys[key * s->kv_heads * s->d_head + d] * s->scale;
    if (s->cap > 0)
        sum = s->cap * tanh(sum / s->cap);
    if (s->slopes)
        sum -= s->slopes[at->head] * fabs(distance);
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
            for (size_t d = 0; d < d_value; d++)
                out[d] += weight * kept * v[(first + key * s->kv_heads) * d_value + d];
        }
        for (size_t d = 0; total > 0 && d < d_value; d++)
            out[d] /= total;
    }
}
