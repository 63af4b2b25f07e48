#include "torch/transcript.h"

#include "blocks/call.h"
#include "blocks/host.h"
#include "model/network.h"

#include <string.h>

const char *spell(tfvk_rec *rec, const char *format, ...)
{
    graph *g = recorder_of(rec)->graph;
    va_list values;
    va_start(values, format);
    const char *text = arena_format_list(&g->memory, format, values);
    va_end(values);
    if (!text)
        graph_out_of_memory(g);
    return text ? text : "";
}

// JSON's strings are Python's too.
const char *quoted(tfvk_rec *rec, const char *text)
{
    json_t *string = text ? json_text(text) : NULL;
    char *written = json_dumps(string, JSON_ENCODE_ANY);
    const char *kept = spell(rec, "%s", written ? written : "None");
    free(written);
    json_decref(string);
    return kept;
}

static uint64_t maker_of(const transcript *t, tfvk_tensor x)
{
    return x.id < t->makers.count ? t->makers.items[x.id] : 0;
}

const char *reference_to(tfvk_rec *rec, int use, tfvk_tensor x)
{
    transcript *t = transcript_of(rec);
    if (x.id && maker_of(t, x) >> 32 != t->functions.count)
        graph_fail(&t->graph, "it reads a tensor of an earlier layer; use keep and recall");
    return x.id ? spell(rec, "%c%u%c", use, (uint32_t)maker_of(t, x), END_OF_NUMBER) : "None";
}

// At some sizes a call gives back its input. A new handle keeps the transcript the same at all.
tfvk_tensor add_statement(tfvk_rec *rec, statement s, tfvk_tensor result)
{
    transcript *t = transcript_of(rec);
    graph *g = &t->graph;
    if (!graph_failed(g) && maker_of(t, result))
        result = handle_of(graph_tensor(g, host_shape_of(rec, result)));
    while (!graph_failed(g) && t->makers.count <= result.id)
        GRAPH_PUSH(g, t->makers, 0);
    if (graph_failed(g))
        return (tfvk_tensor){0};
    transcribed_function *f = &t->functions.items[t->functions.count - 1];
    if (result.id)
        t->makers.items[result.id] = (uint64_t)t->functions.count << 32 | f->statements.count;
    GRAPH_PUSH(g, f->statements, s);
    return result;
}

static tfvk_tensor call_as_function(recorder *r, block_callback callback, const tfvk_layer *given)
{
    tfvk_rec *rec = &r->rec;
    const char *kind = r->logit_rows.count     ? "logits"
                       : r->graph->scope.layer ? "layer"
                                               : "embedded";
    GRAPH_PUSH(r->graph, transcript_of(rec)->functions,
               (transcribed_function){.kind = kind, .prefix = r->prefix});
    tfvk_layer layer = *given;
    layer.input = add_statement(rec, (statement){OPENS_FUNCTION, "", "x"}, given->input);
    if (given->encoded.id)
        layer.encoded =
            add_statement(rec, (statement){CALL, "run.encoded", "encoded"}, given->encoded);
    const tfvk_tensor y = graph_failed(r->graph) ? layer.input : callback(rec, &layer);
    add_statement(rec, (statement){RETURNS, reference_to(rec, AS_ARGUMENT, y)}, (tfvk_tensor){0});
    return y;
}

tfvk_status transcribe(const blueprint *b, uint32_t batch, uint32_t length, transcript *out,
                       tfvk_error *err)
{
    *out = (transcript){.batch = batch, .length = length};
    out->recorder = recorder_start(&out->graph, &b->block, &b->settings, false);
    out->recorder.rec.host = &spelling_calls;
    out->recorder.call_through = call_as_function;
    record_any_tokens(&out->recorder, batch, length);
    TRY_IN(graph_status(&out->graph, err), err, "block %s", b->block.plugin->block.name);
    return TFVK_OK;
}
