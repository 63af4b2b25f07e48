#include "generate/logits.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

static uint32_t likeliest(const float *logits, uint32_t vocab)
{
    uint32_t best = 0;
    for (uint32_t id = 1; id < vocab; id++)
        best = logits[id] > logits[best] ? id : best;
    return best;
}

double logits_loss(const float *logits, uint32_t vocab, uint32_t target)
{
    const double peak = logits[likeliest(logits, vocab)];
    double total = 0;
    for (uint32_t id = 0; id < vocab; id++)
        total += exp(logits[id] - peak);
    return log(total) + peak - logits[target];
}

static int likelier_first(const void *a, const void *b)
{
    const candidate_token *first = a, *second = b;
    if (first->probability != second->probability)
        return first->probability > second->probability ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

void logits_rank(const float *logits, uint32_t vocab, double temperature, candidate_token *ranked)
{
    const double peak = logits[likeliest(logits, vocab)];
    double total = 0;
    for (uint32_t id = 0; id < vocab; id++) {
        ranked[id] =
            (candidate_token){.id = id, .probability = exp((logits[id] - peak) / temperature)};
        total += ranked[id].probability;
    }
    for (uint32_t id = 0; id < vocab; id++)
        ranked[id].probability /= total;
    qsort(ranked, vocab, sizeof *ranked, likelier_first);
}

void logits_penalize(float *logits, const uint32_t *ids, size_t count, double penalty,
                     candidate_token *scratch)
{
    ARRAY_EACH (id, ids, count)
        scratch[*id].probability = logits[*id] < 0 ? logits[*id] * penalty : logits[*id] / penalty;
    ARRAY_EACH (id, ids, count)
        logits[*id] = (float)scratch[*id].probability;
}

uint32_t logits_sample(const float *logits, uint32_t vocab, const sampling *how, rng *stream,
                       candidate_token *ranked)
{
    if (how->temperature == 0)
        return likeliest(logits, vocab);
    logits_rank(logits, vocab, how->temperature, ranked);
    const size_t most = how->top_k ? MIN(how->top_k, vocab) : vocab;
    double whole = 0;
    for (size_t i = 0; i < most; i++)
        whole += ranked[i].probability;

    // The fewest that hold top_p of what top_k left.
    size_t count = 0;
    double kept = 0;
    do
        kept += ranked[count++].probability;
    while (count < most && kept < how->top_p * whole);

    double drawn = kept * rng_uniform(stream);
    size_t chosen = 0;
    while (chosen + 1 < count && (drawn -= ranked[chosen].probability) >= 0)
        chosen++;
    return ranked[chosen].id;
}
