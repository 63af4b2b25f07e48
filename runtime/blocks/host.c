// The table of calls that a plugin is given, and those of them that record nothing.
#include "blocks/host.h"

#include "base/folder.h"
#include "base/numbers.h"

#define GRAPH (recorder_of(rec)->graph)

void host_refuse(tfvk_rec *rec, const char *format, va_list arguments)
{
    tfvk_error cause;
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    GRAPH->scope.layer = 0; // A block refuses settings, which are not one layer's.
    graph_fail(GRAPH, "%s", cause.message);
}

void host_note(tfvk_rec *rec, const char *format, va_list arguments)
{
    vsnprintf(recorder_of(rec)->note, sizeof recorder_of(rec)->note, format, arguments);
}

double host_option(tfvk_rec *rec, const char *name, double whole)
{
    const grafting *graft = &recorder_of(rec)->graft;
    const block_spec *block = graft->base && graft->in_base ? graft->base : recorder_of(rec)->block;
    const int index = name ? block_option_index(block, name) : -1;
    if (index < 0) {
        graph_fail(GRAPH, "it reads option '%s', which it does not declare", name ? name : "");
        return 0;
    }
    return option_number_in(&block->plugin->block.options[index], &block->values[index],
                            recorder_of(rec)->layer_index, whole);
}

uint64_t host_count(tfvk_rec *rec, const tfvk_settings *given, size_t size)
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

void host_blame(tfvk_rec *rec, const char *file, int line)
{
    if (recorder_of(rec)->awaits_blame && file)
        error_prefix(&GRAPH->error, "%s:%d", own_name(file), line);
    recorder_of(rec)->awaits_blame = false;
}

#define HOST_ENTRY(name) .name = host_##name,

const tfvk_host host_calls = {HOST_CALLS(HOST_ENTRY)};
