// The calls that tell a block about its tokens, or that mix them channel by channel.
#include "blocks/host.h"

#include <stdlib.h>

enum { MAX_SHIFT = 1 << 20 }; // The longest context.

tfvk_tensor host_positions(tfvk_rec *rec)
{
    call c = call_start(rec, "positions");
    return call_end(&c, record_token_facts(c.recorder, TOKEN_POSITION));
}

tfvk_tensor host_token_ids(tfvk_rec *rec)
{
    call c = call_start(rec, "token_ids");
    stack_tokens *own = &c.recorder->tokens;
    if (!own->ids_as_floats)
        own->ids_as_floats = record_token_facts(c.recorder, TOKEN_ID);
    c.id_bound = c.recorder->settings->vocab - 1;
    return call_end(&c, own->ids_as_floats);
}

tfvk_tensor host_lookup(tfvk_rec *rec, tfvk_tensor table, tfvk_tensor ids)
{
    call c = call_start(rec, "lookup");
    const stack_tokens *own = &c.recorder->tokens;
    tensor *entries = call_tensor(&c, table);
    tensor *which = call_tensor(&c, ids);
    // The host has sorted the tokens' own ids already.
    if (which && which == own->ids_as_floats &&
        shape_equal(entries->shape, TFVK_SHAPE(c.recorder->settings->vocab, entries->place.cols)))
        return call_end(&c, op_embedding(c.graph, entries, own->ids, own->token_index, own->batch,
                                         own->length));
    return call_end(&c, op_lookup(c.graph, entries, which));
}

tfvk_tensor host_shift(tfvk_rec *rec, tfvk_tensor x, int32_t by)
{
    call c = call_start(rec, "shift");
    recorder *r = c.recorder;
    call_number(&c, "by", by);
    tensor *t = call_tokens(&c, x);
    c.id_bound = lineage_of(r, t).id_bound;
    if (llabs(by) > MAX_SHIFT)
        graph_fail(c.graph, "a shift is by at most %d tokens, not %d", MAX_SHIFT, by);
    if (by < 0 && is_causal(r))
        graph_fail(c.graph, "a shift by %d would show a token later ones, which the mask hides",
                   by);
    t = by < 0 ? op_mul(c.graph, t, record_token_facts(r, TOKEN_IS_REAL))
               : record_recent(r, t, (recent_tokens){.span = (uint32_t)by + 1});
    return call_end(&c, op_shift(c.graph, t, r->tokens.length, by));
}

tfvk_tensor host_convolve(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor filter)
{
    call c = call_start(rec, "convolve");
    tensor *t = call_tokens(&c, x);
    tensor *taps = call_tensor(&c, filter);
    t = taps ? record_recent(c.recorder, t, (recent_tokens){.span = taps->place.rows}) : NULL;
    return call_end(&c, op_convolve(c.graph, t, c.recorder->tokens.length, taps));
}

static tensor *record_scan(recorder *r, tensor *gates, tensor *terms)
{
    const recent_tokens last = {.span = 2};
    tensor *h = op_scan(r->graph, gates, terms, peek_recent(r, terms, last));
    record_recent(r, h, last);
    return h;
}

tfvk_tensor host_scan(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    call c = call_start(rec, "scan");
    tensor *gates = call_optional(&c, a);
    return call_end(&c, record_scan(c.recorder, gates, call_tokens(&c, b)));
}

tfvk_tensor host_documents(tfvk_rec *rec)
{
    call c = call_start(rec, "documents");
    tensor *ends = record_token_facts(c.recorder, TOKEN_ENDS_DOCUMENT);
    return call_end(&c, op_map(c.graph, "sub", record_scan(c.recorder, NULL, ends), ends, NULL));
}

// Decoding keeps the running sum, so a token costs the same however many came before.
tfvk_tensor host_running_mean(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "running_mean");
    graph *g = c.graph;
    tensor *t = call_tokens(&c, x);
    if (!t || !is_decoding(c.recorder))
        return call_end(&c, op_running_mean(g, t));
    const scaled_tensor terms = as_scaled(t);
    tensor *seen = op_add(g, record_token_facts(c.recorder, TOKEN_POSITION), op_number(g, 1));
    tensor *mean = op_map(g, "div", record_scan(c.recorder, NULL, terms.x), seen, NULL);
    return call_end(&c, terms.gains ? op_head_scale(g, mean, terms.gains) : mean);
}

tfvk_tensor host_token_mean(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "token_mean");
    tensor *t = call_tokens(&c, x);
    tensor *weighed = op_mul(c.graph, t, record_token_shares(c.recorder));
    return call_end(&c, t ? op_sum_to(c.graph, weighed, NULL, TFVK_SHAPE(t->place.cols)) : NULL);
}
