#include "model/network.h"

#include "ops/ops.h"

#include <math.h>

typedef struct frame {
    recorder *recorder;
    network_inputs inputs;
    tensor *tokens, *positions, *types; // The tables, which both stacks share.
    network result;
} frame;

uint32_t layer_count(const tfvk_settings *settings)
{
    return settings->task == TFVK_TASK_SEQ2SEQ ? 2 * settings->layers : settings->layers;
}

static tensor *embed(const frame *f, id_tensors in)
{
    recorder *r = f->recorder;
    graph *g = r->graph;
    const tfvk_settings *s = r->settings;
    const uint32_t batch = f->inputs.batch;

    tensor *positions = NULL;
    if (s->positions == TFVK_POSITIONS_LEARNED)
        positions = record_at_positions(r, f->positions);
    else if (s->positions == TFVK_POSITIONS_SINUSOIDAL)
        positions = record_at_positions(r, op_sinusoids(g, position_count(r), s->d_model));

    // Spread over the batch first, so that the addition fuses into the lookup.
    if (positions && batch > 1)
        positions = op_expand(g, positions, TFVK_SHAPE(batch, in.length, s->d_model));
    tensor *x = op_embedding(g, f->tokens, in.ids, in.token_index, batch, in.length);
    if (s->positions == TFVK_POSITIONS_SINUSOIDAL)
        x = op_scale(g, x, sqrt(s->d_model));
    if (positions)
        x = op_add(g, x, positions);
    if (f->types && !g->scope.on_source)
        x = op_add(g, x,
                   op_embedding(g, f->types, f->inputs.types.ids, f->inputs.types.token_index,
                                batch, in.length));
    if (s->embed_norm)
        x = record_norm(r, text_format("%sembed.norm", r->stack).text, x);
    return record_dropout(r, x);
}

static tensor *record_stack(frame *f, const char *stack, id_tensors in, bool on_source)
{
    recorder *r = f->recorder;
    r->stack = stack;
    r->graph->scope = (scope){.part = "embed", .on_source = on_source};
    r->tokens = (stack_tokens){.batch = f->inputs.batch,
                               .length = in.length,
                               .ids = in.ids,
                               .token_index = in.token_index,
                               .positions = f->inputs.positions};
    tensor *x = record_embedded(r, embed(f, in));
    for (uint32_t i = 0; i < r->settings->layers; i++) {
        x = record_layer(r, i, x);
        GRAPH_PUSH(r->graph, f->result.layer_outputs, x);
    }
    r->graph->scope = (scope){.part = "norm", .on_source = on_source};
    return r->settings->final_norm ? record_norm(r, text_format("%sfinal_norm", stack).text, x) : x;
}

// BERT's: a linear layer, an activation and a norm.
static tensor *transform(recorder *r, tensor *x)
{
    const tfvk_settings *s = r->settings;
    x = record_dense(r, "head.transform", x, tfvk_activation_inputs(s->activation, s->d_model),
                     0.02);
    return record_norm(r, "head.norm", op_activate(r->graph, x, s->activation));
}

static void record_vocabulary_head(frame *f, tensor *x)
{
    recorder *r = f->recorder;
    const tfvk_settings *s = r->settings;
    f->result.hidden = s->head_transform ? transform(r, x) : x;
    f->result.head_weight = record_head_weight(r);
    if (s->head_bias)
        f->result.head_bias =
            record_parameter(r, TFVK_PARAM(.name = "head.bias", .shape = TFVK_SHAPE(s->vocab)));
}

// Every token gets logits, which costs a twelfth of a layer, so that the loss needs no other shape.
static void record_classifier(frame *f, tensor *x)
{
    recorder *r = f->recorder;
    const tfvk_settings *s = r->settings;
    if (s->head_transform)
        x = op_map(r->graph, "tanh", record_dense(r, "classifier.pool", x, s->d_model, 0.02), NULL,
                   NULL);
    f->result.hidden = record_dropout(r, x);
    f->result.head_weight = record_table(r, "classifier.weight", logit_count(s));
    if (s->head_bias)
        f->result.head_bias = record_parameter(
            r, TFVK_PARAM(.name = "classifier.bias", .shape = TFVK_SHAPE(logit_count(s))));
}

bool changes_logits(const recorder *r)
{
    return has_logits_callback(r) && r->settings->task != TFVK_TASK_CLASSIFY;
}

// What no plan reads is pruned, so this costs nothing where the loss takes the logits in runs.
static tensor *whole_logits(recorder *r, const network *net)
{
    graph *g = r->graph;
    tensor *logits = op_linear(g, net->hidden, net->head_weight, net->head_bias);
    if (!logits || !changes_logits(r))
        return logits;
    tensor *rows = op_slice(g, logits, ALONG_ROWS, 0, logits->place.rows);
    return op_reshape(g, record_logits(r, rows, 0, false), logits->shape);
}

// No check could find this leak by changing the tokens.
static void refuse_seen_targets(graph *g, const tensor *logits)
{
    bool *from_targets = graph_alloc(g, g->tensors.count + 1, sizeof *from_targets);
    if (!from_targets || !logits)
        return;
    LIST_EACH (n, g->nodes) {
        bool is_from = (*n)->op->lower == lower_token_facts &&
                       *(const token_fact *)(*n)->attributes == TOKEN_TARGET;
        ARRAY_EACH (input, (*n)->inputs, (*n)->input_count)
            is_from |= from_targets[(*input)->id];
        ARRAY_EACH (output, (*n)->outputs, (*n)->output_count)
            from_targets[(*output)->id] = is_from;
    }
    if (from_targets[logits->id])
        graph_fail(g, "its logits depend on the targets, which may go only into a loss");
}

network record_network(recorder *r, network_inputs inputs)
{
    const tfvk_settings *s = r->settings;
    graph *g = r->graph;
    g->scope = (scope){.part = "embed"};
    frame f = {
        .recorder = r, .inputs = inputs, .tokens = record_table(r, "embed.tokens", s->vocab)};
    r->token_table = f.tokens;
    r->targets = inputs.targets;
    f.positions = s->positions == TFVK_POSITIONS_LEARNED
                      ? record_table(r, "embed.positions", s->context)
                      : NULL;
    f.types = s->token_types ? record_table(r, "embed.types", s->token_types) : NULL;

    if (s->task == TFVK_TASK_SEQ2SEQ)
        r->encoded = record_stack(&f, "encoder.", inputs.source, true);
    tensor *x = record_stack(&f, r->encoded ? "decoder." : "", inputs.tokens, false);
    if (r->encoded && !r->read_encoded)
        graph_fail(g, "it has no cross-attention, so it cannot take task seq2seq");

    g->scope = (scope){.part = "head"};
    (s->task == TFVK_TASK_CLASSIFY ? record_classifier : record_vocabulary_head)(&f, x);
    f.result.loss_count = r->losses.count;
    f.result.logits = whole_logits(r, &f.result);
    refuse_seen_targets(g, f.result.logits);
    return f.result;
}

void record_any_tokens(recorder *r, uint32_t rows, uint32_t length)
{
    tensor *ids = graph_tensor(r->graph, TFVK_SHAPE(rows * length));
    const id_tensors tokens = {.length = length, .ids = ids, .token_index = ids};
    r->always_drops = true;
    record_network(
        r, (network_inputs){
               .batch = rows, .tokens = tokens, .source = tokens, .types = tokens, .targets = ids});
}
