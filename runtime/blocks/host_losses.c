// The calls for a block's further losses, and for its schedules.
#include "blocks/host.h"

static bool has_vocabulary_head(const call *c)
{
    const bool has = c->recorder->settings->task != TFVK_TASK_CLASSIFY &&
                     !c->graph->scope.on_source && !c->recorder->logit_rows.count;
    if (!has)
        graph_fail(c->graph,
                   "%s is for the layers that predict tokens, and not for a classifier, an encoder "
                   "or the logits",
                   c->name);
    return has;
}

static tensor *step_fact(const recorder *r, token_fact fact)
{
    return op_reshape(r->graph, op_token_facts(r->graph, fact, r->tokens.ids, 1, 1), TFVK_SHAPE(1));
}

tfvk_tensor host_embedding_table(tfvk_rec *rec)
{
    call c = call_start(rec, "embedding_table");
    return call_end(&c, c.recorder->token_table);
}

tfvk_tensor host_head_weight(tfvk_rec *rec)
{
    call c = call_start(rec, "head_weight");
    return call_end(&c, has_vocabulary_head(&c) ? record_head_weight(c.recorder) : NULL);
}

// A shift brings in zeros, so the targets count from 1 while they are shifted.
tfvk_tensor host_targets(tfvk_rec *rec, uint32_t ahead)
{
    call c = call_start(rec, "targets");
    const recorder *r = c.recorder;
    graph *g = c.graph;
    call_number(&c, "ahead", ahead);
    if (!has_vocabulary_head(&c))
        return call_end(&c, NULL);
    tensor *own = op_token_facts(g, TOKEN_TARGET, r->targets, r->tokens.batch, r->tokens.length);
    if (ahead == 0)
        return call_end(&c, own);
    tensor *later = op_shift(g, op_add(g, own, op_number(g, 1)), r->tokens.length,
                             -(int32_t)MIN(ahead, r->tokens.length));
    return call_end(&c, op_add(g, later, op_number(g, -1)));
}

tfvk_tensor host_cross_entropy(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight,
                               tfvk_tensor targets)
{
    call c = call_start(rec, "cross_entropy");
    tensor *hidden = call_tensor(&c, x);
    tensor *matrix = call_tensor(&c, weight);
    head_loss_options options = c.recorder->loss_options;
    options.targets = call_tensor(&c, targets);
    options.blocks_targets = true;
    options.loss_scale = options.loss_scale ? options.loss_scale : op_number(c.graph, 1);
    tensor *unit = op_mul(c.graph, step_fact(c.recorder, STEP_LOSS_WEIGHT), options.loss_scale);
    return call_end(&c, op_cross_entropy(c.graph, hidden, matrix, options, unit));
}

tfvk_tensor host_step(tfvk_rec *rec)
{
    call c = call_start(rec, "step");
    c.recorder->reads_step = true;
    return call_end(&c, step_fact(c.recorder, STEP_NUMBER));
}
