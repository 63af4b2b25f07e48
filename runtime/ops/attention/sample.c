// Small samples of attention's three kernels.
#include "base/numbers.h"
#include "ops/ops.h"

#include <math.h>

enum { SMALL_BATCH = 2 };

// The sample stays longer than its window.
static void shrink(graph *g, const target *t, node *n)
{
    attention a = *(const attention *)n->attributes;
    const uint32_t reach = a.rule.window < a.keys ? a.rule.window + a.rule.sink_tokens : 0;
    const uint32_t length = small_size(t, a.length, reach);
    const uint32_t keys = a.keys_wrap ? a.keys : small_size(t, a.keys, reach);
    for (uint32_t i = 0; i < n->input_count + n->output_count; i++) {
        tensor *each = node_tensor(n, i);
        uint32_t *dims = each->shape.dims;
        if (each->shape.rank < 3)
            continue;
        dims[0] = MIN(a.batch, SMALL_BATCH);
        dims[1] = dims[1] == a.keys ? keys : length;
        each->place.rows = (uint32_t)shape_rows(each->shape);
    }
    a.batch = MIN(a.batch, SMALL_BATCH);
    a.length = length;
    a.keys = keys;
    n->attributes = graph_copy(g, &a, sizeof a);
}

// Gives the scores a deviation of about 1, and the statistics a row maximum that no score passes.
static void adjust_row(const node *n, uint32_t input, rng *stream, float *row)
{
    enum { STATS = 4, ROW_MAXIMUM = 10 };
    (void)stream;
    const attention *a = n->attributes;
    const uint32_t cols = n->inputs[input]->place.cols;
    if (input < 2)
        scale_row(row, cols, 1 / sqrt(a->scale * sqrt(a->d_head)));
    if (a->has[SEGMENTS] &&
        input == extra_index(a, SEGMENTS, n->op->lower == lower_attention ? 3 : 5))
        row[0] = row[0] > 0 ? 1 : 0;
    const bool are_stats = n->op->lower != lower_attention && input == STATS;
    for (uint32_t col = 0; are_stats && col < cols; col += 4) {
        row[col] = ROW_MAXIMUM;
        row[col + 1] = expf(ROW_MAXIMUM) / 32;
    }
}

// A KV cache that wraps has gone round once and a half.
static uint32_t adjust_step(const node *n, step_header *step)
{
    const attention *a = n->attributes;
    const uint32_t length = a->rule.pool   ? MAX(a->length, 2)
                            : a->keys_wrap ? a->keys + a->keys / 2
                                           : a->keys;
    step->causal = !a->unmasked;
    step->position = a->unmasked ? 0 : length - MIN(a->length, length);
    return length;
}

// Kernels choose their own row maxima, so only the logarithm of a row's total can be compared. It
// means nothing for a row that sees no key.
static void normalize_stats(uint32_t output, float *stats, size_t count)
{
    for (size_t i = 0; output == 1 && i < count; i += 4) {
        const float log_total = stats[i] - logf(stats[i + 1]);
        stats[i] = log_total < -1e9F ? 0 : log_total;
        stats[i + 1] = 0;
    }
}

const sample_rules attention_sample = {.shrink = shrink,
                                       .adjust_row = adjust_row,
                                       .adjust_step = adjust_step,
                                       .normalize = normalize_stats};
const sample_rules attention_backward_sample = {
    .shrink = shrink, .adjust_row = adjust_row, .adjust_step = adjust_step};
