// The gradient of a bias or a gain sums a whole tensor down its columns. A kernel whose threads
// keep to their columns can do most of that on its way, and leave a few rows for the total to
// finish.
#include "compiler/passes/fusion.h"

#include "base/numbers.h"
#include "ops/ops.h"

// Makes `host`, a copy, take the total's sum. False if it cannot.
static bool take_sum(const fuser *f, node *host, const node *total)
{
    if (host->epilogue.sum_count == EPILOGUE_MAX_SUMS)
        return false;
    const tensor *stats = total->inputs[TOTAL_STATS];
    const bool is_its_norm =
        host->op->lower == lower_norm_backward && host->inputs[NORM_BACKWARD_STATS] == stats;
    if (stats && !is_its_norm)
        return false;
    column_sum sum = {0};
    for (uint32_t i = 0; i < MIN(total->input_count, TOTAL_STATS); i++) {
        sum.factors[i] = stats && i == TOTAL_Y ? VALUE_NORMED : value_of(host, total->inputs[i]);
        if (!sum.factors[i])
            return false;
    }
    node thinner = *host;
    drop_stores_for(f, &thinner, total);
    if (thinner.epilogue.output_count) // A kernel takes its size from its first store.
        *host = thinner;
    const bool needs_buffer = host->epilogue.sum_count == 0;
    host->epilogue.sums[host->epilogue.sum_count++] = sum;
    return host->input_count + host->output_count + needs_buffer <= NODE_MAX_BUFFERS;
}

// Widens the host's first output by one more sum, and gives the column at which that starts.
static uint32_t add_parts(const fuser *f, node *host, uint32_t parts)
{
    const uint32_t width = 4 * quads_of(node_result(host)->place.cols);
    const uint32_t first_col = (host->epilogue.sum_count - 1) * width;
    if (first_col == 0) {
        memmove(host->outputs + 1, host->outputs, host->output_count++ * sizeof(tensor *));
        host->outputs[0] = graph_tensor(f->graph, TFVK_SHAPE(parts, width));
    }
    tensor *all = host->outputs[0];
    if (all) {
        all->producer = host;
        all->shape.dims[1] = all->place.cols = all->place.stride = first_col + width;
    }
    return first_col;
}

void fuse_total(const fuser *f, uint32_t at)
{
    node *const *nodes = f->graph->nodes.items;
    node *total = nodes[at - 1];
    const uint32_t earliest = earliest_host(f, at);

    // Of the hosts that can take it, the one that must load the fewest more tensors.
    node best;
    uint32_t best_at = 0, fewest = UINT32_MAX;
    for (uint32_t host_at = at - 1; host_at >= earliest; host_at--) {
        const node *host = nodes[host_at - 1];
        if (!host || !host->op->sum_parts || host->scope.backward != total->scope.backward ||
            !have_same_size(node_result(host), total->inputs[TOTAL_X]) ||
            !host->op->sum_parts(host, f->device))
            continue;
        node grown = *host;
        if (take_sum(f, &grown, total) && grown.input_count - host->input_count < fewest) {
            fewest = grown.input_count - host->input_count;
            best = grown;
            best_at = host_at;
        }
    }
    if (!best_at)
        return;

    node *host = nodes[best_at - 1];
    settle(f, best_at, &best, host, total);
    total_form form = *(const total_form *)total->attributes;
    form.first_col = add_parts(f, host, host->op->sum_parts(host, f->device));
    total->attributes = graph_copy(f->graph, &form, sizeof form);
    memset(total->inputs, 0, sizeof total->inputs);
    total->inputs[TOTAL_X] = host->outputs[0];
    total->input_count = 1;
}
