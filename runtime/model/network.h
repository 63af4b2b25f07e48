// What surrounds a block's layers: embeddings, positions, the stacks, the final norm and the head.
#pragma once

#include "plugin/recorder.h"

typedef struct id_tensors {
    uint32_t length;
    tensor *ids, *users; // As op_embedding takes them.
} id_tensors;

typedef struct network_inputs {
    uint32_t batch;
    id_tensors tokens, source, types;
    tensor *positions; // Of the tokens, when decoding.
    tensor *targets;
} network_inputs;

typedef struct network {
    tensor *hidden;      // [batch, length, d_model], ready for the head.
    tensor *head_weight; // [vocab, d_model]
    tensor *head_bias;   // [vocab], or NULL.
    tensor_list layer_outputs;
} network;

network record_network(recorder *r, network_inputs inputs);

// Of both stacks, in an encoder-decoder.
uint32_t layer_count(const tfvk_settings *settings);
