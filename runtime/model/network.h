// What surrounds a block's layers: embeddings, positions, the stacks, the final norm and the head.
#pragma once

#include "blocks/recorder.h"

typedef struct id_tensors {
    uint32_t length;
    tensor *ids, *token_index; // As op_embedding takes them.
} id_tensors;

typedef struct network_inputs {
    uint32_t batch;
    id_tensors tokens, source, types;
    tensor *positions; // Of the tokens, when decoding.
    tensor *targets;
    tensor *target_count, *target_share; // [1] each: in this batch, and that over the whole step's.
} network_inputs;

typedef struct network {
    tensor *hidden;      // [batch, length, d_model], ready for the head.
    tensor *head_weight; // [logits, d_model]
    tensor *head_bias;   // [logits], or NULL.
    tensor *logits;      // [batch, length, logits], as logit_count gives them.
    tensor_list layer_outputs;
    size_t loss_count; // Of the recorder's losses, those that were added before the logits.
} network;

network record_network(recorder *r, network_inputs inputs);
void record_any_tokens(recorder *r, uint32_t rows, uint32_t length); // For a graph that never runs.

// Whether the block has a callback for the logits. It is meant for those of a vocabulary.
bool changes_logits(const recorder *r);

// Of both stacks, in an encoder-decoder.
uint32_t layer_count(const tfvk_settings *settings);
