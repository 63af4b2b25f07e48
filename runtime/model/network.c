#include "model/network.h"

#include "ops/ops.h"

#include <math.h>

static tensor *table(recorder *r, const char *name, uint32_t rows)
{
    return record_parameter(r, TFVK_PARAM(.name = name,
                                          .shape = TFVK_SHAPE(rows, r->settings->d_model),
                                          .init = {{.std = 0.02}}));
}

static tensor *embed(recorder *r, tensor *tokens, network_inputs in)
{
    graph *g = r->graph;
    const tfvk_settings *s = r->settings;
    const tfvk_shape shape = TFVK_SHAPE(in.batch, in.length, s->d_model);
    tensor *positions = NULL;
    if (s->positions == TFVK_POSITIONS_LEARNED)
        positions = op_slice(g, table(r, "embed.positions", s->context), ALONG_ROWS, 0, in.length);
    else if (s->positions == TFVK_POSITIONS_SINUSOIDAL)
        positions = op_sinusoids(g, in.length, s->d_model);
    else if (s->positions == TFVK_POSITIONS_ROPE)
        r->rope_angles = rope_angles(g, in.length, s->d_head);
    // Spread over the batch first, so that the addition fuses into the lookup.
    if (positions && in.batch > 1)
        positions = op_expand(g, positions, shape);

    tensor *x = op_embedding(g, tokens, in.ids, in.users, in.batch, in.length);
    if (s->positions == TFVK_POSITIONS_SINUSOIDAL)
        x = op_scale(g, x, sqrt(s->d_model));
    return record_dropout(r, positions ? op_add(g, x, positions) : x);
}

network record_network(recorder *r, network_inputs inputs)
{
    const tfvk_settings *s = r->settings;
    r->graph->scope = (scope){.part = "embed"};
    tensor *tokens = table(r, "embed.tokens", s->vocab);
    tensor *x = embed(r, tokens, inputs);
    for (uint32_t i = 0; i < s->layers; i++)
        x = record_layer(r, i, x);

    r->graph->scope = (scope){.part = "norm"};
    if (s->final_norm)
        x = record_norm(r, "final_norm", x);
    r->graph->scope = (scope){.part = "head"};
    return (network){x, s->tie_embeddings ? tokens : table(r, "head.weight", s->vocab)};
}
