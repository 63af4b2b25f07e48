// The recurrence with a matrix state. shaders/recurrence/recurrence.glsl has its mathematics.
#pragma once

#include "compiler/codegen/sample_rules.h"

enum { CHUNK_TOKENS = 16, STATE_TILE = CHUNK_TOKENS * CHUNK_TOKENS, MAX_RECURRENT_KEY = 256 };

typedef struct recurrence {
    uint32_t heads, key_heads, d_key, d_value;
    float scale;
    bool by_channel, has_beta, delta;
} recurrence;

// The four kernels, in the order in which a step runs them. The second runs again before the third.
typedef enum recurrence_stage {
    FIND_PAIRS,
    CARRY_STATE,
    REPLAY_STATE,
    CARRY_GRADIENT,
    FIND_GRADIENTS
} recurrence_stage;

// A node's attributes. It names its tensors as its kernel does, inputs first; an unread one is "".
typedef struct recurrence_node {
    recurrence form;
    recurrence_stage stage;
    const char *names[NODE_MAX_INPUTS + NODE_MAX_OUTPUTS];
} recurrence_node;

void lower_recurrence(lowering *l, const node *n);
extern const sample_rules recurrence_sample;

// On [batch, length, channels]. Without the delta rule, beta only multiplies v, and may be NULL.
typedef struct recurrence_inputs {
    tensor *q, *k, *v, *log_decay, *beta;
    bool delta;
} recurrence_inputs;

// Reads the form off the shapes, or fails the graph.
recurrence recurrence_of(graph *g, recurrence_inputs in, uint32_t heads, uint32_t key_heads,
                         double scale);

tfvk_shape recurrence_state_shape(recurrence form, uint32_t batch);

// `kept` is NULL, or in decoding the state, which has storage and is updated.
tensor *op_recurrence(graph *g, recurrence_inputs in, recurrence form, tensor *kept);
