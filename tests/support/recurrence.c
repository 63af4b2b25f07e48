#include "support/recurrence.h"

#include "ops/ops.h"
#include "ops/recurrence/recurrence.h"
#include "support/op_check.h"

#include <math.h>

enum { Q, K, V, DECAY, BETA };
#define SCALE 0.7

// Keys are shorter than 1, and the gates are sigmoids, so that the state stays bounded.
static tensor *build(rig *r, const op_case *c, tensor **in)
{
    const recurrence_spec *s = c->detail;
    graph *g = r->graph;
    const recurrence_inputs inputs = {
        .q = in[Q],
        .k = op_scale(g, op_map(g, "tanh", in[K], NULL, NULL), 1 / sqrt(s->d_key)),
        .v = in[V],
        .log_decay = op_scale(g, op_map(g, "sigmoid", in[DECAY], NULL, NULL), -s->decay),
        .delta = s->delta,
        .beta = s->delta || s->scales ? op_map(g, "sigmoid", in[BETA], NULL, NULL) : NULL};
    return op_recurrence(g, inputs, recurrence_of(g, inputs, s->heads, s->key_heads, SCALE), NULL);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

// Advances one column of a head's state by a token, and gives its result.
static double advance(const recurrence_spec *s, double *const *in, size_t token, size_t channel,
                      double *state)
{
    const size_t head = channel / s->d_value, at = token * s->heads + head;
    const size_t key = (token * s->key_heads + head / (s->heads / s->key_heads)) * s->d_key;
    double value = in[V][token * s->heads * s->d_value + channel], recalled = 0, y = 0;
    for (size_t i = 0; i < s->d_key; i++) {
        state[i] *= exp(-s->decay * sigmoid(in[DECAY][s->by_channel ? at * s->d_key + i : at]));
        recalled += tanh(in[K][key + i]) / sqrt(s->d_key) * state[i];
    }
    if (s->delta || s->scales)
        value = sigmoid(in[BETA][at]) * (s->delta ? value - recalled : value);
    for (size_t i = 0; i < s->d_key; i++) {
        state[i] += tanh(in[K][key + i]) / sqrt(s->d_key) * value;
        y += SCALE * in[Q][key + i] * state[i];
    }
    return y;
}

static void plain_loop(const op_case *c, double *const *in, double *out)
{
    const recurrence_spec *s = c->detail;
    const size_t length = s->lengths[0], width = (size_t)s->heads * s->d_value;
    for (size_t i = 0; i < 2 * width; i++) {
        const size_t row = i / width, channel = i % width;
        double state[MAX_RECURRENT_KEY] = {0};
        for (size_t t = 0; t < length; t++)
            out[(row * length + t) * width + channel] =
                t < s->lengths[row] ? advance(s, in, row * length + t, channel, state) : 0;
    }
}

void check_recurrence(fixture *fx, recurrence_spec s)
{
    s.decay = s.decay > 0 ? s.decay : 0.3;
    const tfvk_shape keys = TFVK_SHAPE(2, s.lengths[0], s.key_heads * s.d_key),
                     gates = shape_with_cols(keys, s.heads);
    CHECK_OP(fx, .build = build, .reference = plain_loop, .detail = &s,
             .step.lengths = {s.lengths[0], s.lengths[1]},
             .inputs = {keys, keys, shape_with_cols(keys, s.heads * s.d_value),
                        s.by_channel ? shape_with_cols(keys, s.heads * s.d_key) : gates,
                        s.delta || s.scales ? gates : (tfvk_shape){0}});
}
