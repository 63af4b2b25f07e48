// The table of calls that a plugin is given, and those of them that record nothing.
#include "plugin/host.h"

#include "base/folder.h"
#include "base/numbers.h"

#define GRAPH (recorder_of(rec)->graph)

static void fail(tfvk_rec *rec, const char *format, va_list arguments)
{
    tfvk_error cause;
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    GRAPH->scope.layer = 0; // A block refuses settings, which are not one layer's.
    graph_fail(GRAPH, "%s", cause.message);
}

static void note(tfvk_rec *rec, const char *format, va_list arguments)
{
    vsnprintf(recorder_of(rec)->note, sizeof recorder_of(rec)->note, format, arguments);
}

static double option(tfvk_rec *rec, const char *name, double whole)
{
    const block_spec *block = recorder_of(rec)->block;
    const int index = name ? block_option_index(block, name) : -1;
    if (index < 0) {
        graph_fail(GRAPH, "it reads option '%s', which it does not declare", name ? name : "");
        return 0;
    }
    return option_number_in(&block->plugin->block.options[index], &block->values[index],
                            recorder_of(rec)->layer_index, whole);
}

static uint64_t count(tfvk_rec *rec, const tfvk_settings *given, size_t size)
{
    const recorder *r = recorder_of(rec);
    if (!r->count || !given)
        graph_fail(GRAPH, "tfvk_count works only in `reshape`, and needs settings");
    if (graph_failed(GRAPH) || !r->count || !given)
        return 0;
    for (size_t at = sizeof *given; at < size; at++)
        if (((const uint8_t *)given)[at])
            graph_fail(GRAPH,
                       "its tfvk_settings set a field that this tfvk does not have; update tfvk");
    if (graph_failed(GRAPH))
        return 0;
    // Settings that are newer than the plugin stay as they are.
    tfvk_settings settings = *r->settings;
    memcpy(&settings, given, MIN(size, sizeof settings));
    uint64_t total = 0;
    r->count(r->block, &settings, &total, &GRAPH->error);
    return total;
}

static void blame(tfvk_rec *rec, const char *file, int line)
{
    if (recorder_of(rec)->awaits_blame && file)
        error_prefix(&GRAPH->error, "%s:%d", own_name(file), line);
    recorder_of(rec)->awaits_blame = false;
}

const tfvk_host host_calls = {
    .refuse = fail,
    .note = note,
    .option = option,
    .count = count,
    .blame = blame,
    .param = host_param,
    .linear = host_linear,
    .dense = host_dense,
    .norm = host_norm,
    .normalize = host_normalize,
    .head_linear = host_head_linear,
    .map = host_map,
    .add = host_add,
    .mul = host_mul,
    .scale = host_scale,
    .head_scale = host_head_scale,
    .constants = host_constants,
    .activate = host_activate,
    .dropout = host_dropout,
    .shape_of = host_shape_of,
    .reshape = host_reshape,
    .slice = host_slice,
    .concat = host_concat,
    .broadcast = host_broadcast,
    .channel_sum = host_channel_sum,
    .channel_mean = host_channel_mean,
    .softmax = host_softmax,
    .top_k = host_top_k,
    .gather = host_gather,
    .scatter = host_scatter,
    .positions = host_positions,
    .token_ids = host_token_ids,
    .lookup = host_lookup,
    .shift = host_shift,
    .convolve = host_convolve,
    .scan = host_scan,
    .running_mean = host_running_mean,
    .token_mean = host_token_mean,
    .attention = host_attention,
    .share = host_share,
    .keep = host_keep,
    .recall = host_recall,
    .add_loss = host_add_loss,
    .route = host_route,
    .combine = host_combine,
    .apply = host_apply,
    .dispatch = host_dispatch,
    .history = host_history,
};
