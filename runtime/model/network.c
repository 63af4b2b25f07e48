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

static tensor *matrix(recorder *r, const char *name, uint32_t rows)
{
    return record_parameter(r, TFVK_PARAM(.name = name,
                                          .shape = TFVK_SHAPE(rows, r->settings->d_model),
                                          .init = {{.std = 0.02}}));
}

// The rows of a table of positions that belong to these tokens.
static tensor *at_positions(const frame *f, tensor *table, uint32_t length)
{
    graph *g = f->recorder->graph;
    if (!is_decoding(f->recorder))
        return op_slice(g, table, ALONG_ROWS, 0, length);
    return op_embedding(g, table, f->inputs.positions, f->inputs.positions, 1, length);
}

static tensor *embed(const frame *f, id_tensors in)
{
    recorder *r = f->recorder;
    graph *g = r->graph;
    const tfvk_settings *s = r->settings;
    const uint32_t batch = f->inputs.batch;
    const uint32_t reach = is_decoding(r) ? r->history->capacity : in.length;
    tensor *positions = NULL;
    if (s->positions == TFVK_POSITIONS_LEARNED)
        positions = at_positions(f, f->positions, in.length);
    else if (s->positions == TFVK_POSITIONS_SINUSOIDAL)
        positions = at_positions(f, op_sinusoids(g, reach, s->d_model), in.length);
    else if (s->positions == TFVK_POSITIONS_ROPE)
        r->rope_angles = at_positions(f, rope_angles(g, reach, s->d_head), in.length);

    // Spread over the batch first, so that the addition fuses into the lookup.
    if (positions && batch > 1)
        positions = op_expand(g, positions, TFVK_SHAPE(batch, in.length, s->d_model));
    tensor *x = op_embedding(g, f->tokens, in.ids, in.users, batch, in.length);
    if (s->positions == TFVK_POSITIONS_SINUSOIDAL)
        x = op_scale(g, x, sqrt(s->d_model));
    if (positions)
        x = op_add(g, x, positions);
    if (f->types && !g->scope.on_source)
        x = op_add(g, x,
                   op_embedding(g, f->types, f->inputs.types.ids, f->inputs.types.users, batch,
                                in.length));
    if (s->embed_norm)
        x = record_norm(r, text_format("%sembed.norm", r->stack).text, x);
    return record_dropout(r, x);
}

static tensor *record_stack(frame *f, const char *stack, id_tensors in, bool on_source)
{
    recorder *r = f->recorder;
    r->stack = stack;
    r->graph->scope = (scope){.part = "embed", .on_source = on_source};
    tensor *x = embed(f, in);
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

network record_network(recorder *r, network_inputs inputs)
{
    const tfvk_settings *s = r->settings;
    graph *g = r->graph;
    g->scope = (scope){.part = "embed"};
    frame f = {.recorder = r, .inputs = inputs, .tokens = matrix(r, "embed.tokens", s->vocab)};
    f.positions =
        s->positions == TFVK_POSITIONS_LEARNED ? matrix(r, "embed.positions", s->context) : NULL;
    f.types = s->token_types ? matrix(r, "embed.types", s->token_types) : NULL;

    if (s->task == TFVK_TASK_SEQ2SEQ)
        r->encoded = record_stack(&f, "encoder.", inputs.source, true);
    tensor *x = record_stack(&f, r->encoded ? "decoder." : "", inputs.tokens, false);
    if (r->encoded && !r->read_encoded)
        graph_fail(g, "it has no cross-attention, so it cannot take task seq2seq");

    g->scope = (scope){.part = "head"};
    f.result.hidden = s->head_transform ? transform(r, x) : x;
    f.result.head_weight = s->tie_embeddings ? f.tokens : matrix(r, "head.weight", s->vocab);
    if (s->head_bias)
        f.result.head_bias =
            record_parameter(r, TFVK_PARAM(.name = "head.bias", .shape = TFVK_SHAPE(s->vocab)));
    return f.result;
}
