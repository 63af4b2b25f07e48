// What surrounds a block's layers: embeddings, positions, the final norm and the head.
#pragma once

#include "plugin/recorder.h"

typedef struct network_inputs {
    uint32_t batch, length;
    tensor *ids, *users; // As op_embedding takes them.
} network_inputs;

typedef struct network {
    tensor *hidden;      // [batch, length, d_model], ready for the head.
    tensor *head_weight; // [vocab, d_model]
} network;

network record_network(recorder *r, network_inputs inputs);
