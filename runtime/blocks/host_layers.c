// The calls that reach beyond one layer.
#include "blocks/host.h"

void host_share(tfvk_rec *rec, uint32_t layer)
{
    recorder *r = recorder_of(rec);
    if (!r->graph->scope.layer || layer > r->layer_index)
        graph_fail(
            r->graph,
            "only a layer can share parameters, and only with an earlier one, not with layer %u",
            layer);
    r->reuses_parameters = layer < r->layer_index;
    record_names_of_layer(r, layer);
}

static const handed_tensor *find_kept(const recorder *r, const char *name, uint32_t layer)
{
    for (size_t i = r->tokens.kept.count; i-- > 0;) {
        const handed_tensor *each = &r->tokens.kept.items[i];
        if (each->layer == layer && strcmp(each->name, name) == 0)
            return each;
    }
    return NULL;
}

tfvk_tensor host_keep(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    call c = call_start(rec, "keep");
    recorder *r = c.recorder;
    tensor *t = call_tensor(&c, x);
    if (!name || r->logit_rows.count)
        return call_end(&c, graph_fail(c.graph, "keep needs a name, and a layer after it"));
    if (find_kept(r, name, r->layer_index))
        return call_end(&c, graph_fail(c.graph, "'%s' is kept twice", name));
    const handed_tensor kept = {
        .name = graph_copy(c.graph, name, strlen(name) + 1), .layer = r->layer_index, .value = t};
    if (kept.name)
        GRAPH_PUSH(c.graph, r->tokens.kept, kept);
    return call_end(&c, t);
}

tfvk_tensor host_recall(tfvk_rec *rec, const char *name, uint32_t layer)
{
    call c = call_start(rec, "recall");
    const handed_tensor *kept = name ? find_kept(c.recorder, name, layer) : NULL;
    return call_end(&c, kept ? kept->value
                             : graph_fail(c.graph, "layer %u has kept nothing named '%s'", layer,
                                          name ? name : ""));
}

// A run of the logits gives its own share of the loss.
static tensor *as_loss(recorder *r, tensor *x)
{
    graph *g = r->graph;
    const row_run run = r->logit_rows;
    const uint32_t all = r->tokens.batch * r->tokens.length;
    const tfvk_shape by_token =
        run.count ? TFVK_SHAPE(run.count, 1) : TFVK_SHAPE(r->tokens.batch, r->tokens.length, 1);
    if (shape_equal(x->shape, by_token)) {
        tensor *shares = record_token_shares(r);
        if (run.count)
            shares = op_slice(g, shares, ALONG_ROWS, run.first, run.count);
        return op_sum_to(g, op_mul(g, x, shares), NULL, TFVK_SHAPE(1));
    }
    if (shape_elements(x->shape) != 1)
        return graph_fail(g, "a loss is one number, or one for each token, %s",
                          shape_text(by_token).text);
    x = op_reshape(g, x, TFVK_SHAPE(1));
    return run.count ? op_scale(g, x, (double)run.count / all) : x;
}

tfvk_tensor host_add_loss(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "add_loss");
    tensor *t = call_tensor(&c, x);
    if (c.graph->scope.custom)
        graph_fail(c.graph, "a loss is added inside a custom operation; add it outside");
    if (t) {
        tensor *loss = as_loss(c.recorder, t);
        GRAPH_PUSH(c.graph, c.recorder->losses, loss);
        c.recorder->fingerprint += c.hash;
    }
    return call_end(&c, t);
}
