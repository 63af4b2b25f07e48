#include "compiler/graph/step.h"

#include <string.h>

void step_set_dropout(step_header *step, double rate, uint32_t seed)
{
    step->seed = seed;
    step->drop_below = (uint32_t)(rate * 0x1p32);
    step->keep_scale = (float)(1 / (1 - rate));
}

void index_tokens(const uint32_t *ids, uint32_t count, uint32_t vocab, uint32_t *token_index)
{
    // A counting sort: find where each run ends, then fill the runs backwards to their starts.
    memset(token_index, 0, ((size_t)vocab + 1) * sizeof *token_index);
    for (uint32_t token = 0; token < count; token++)
        token_index[ids[token]]++;
    uint32_t end = vocab + 1;
    for (uint32_t id = 0; id <= vocab; id++)
        token_index[id] = end += token_index[id];
    for (uint32_t token = count; token-- > 0;)
        token_index[--token_index[ids[token]]] = token;
}
