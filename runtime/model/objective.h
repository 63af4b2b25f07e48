// What training minimizes: the head's loss, and any losses that the block added.
#pragma once

#include "compiler/passes/passes.h"
#include "model/network.h"

typedef struct objective {
    head_loss head;
    tensor *aux_loss;    // [1], times the batch's targets, as head.loss is; or NULL.
    gradient_list known; // Where the backward pass starts.
} objective;

// `options` need no targets, bias or rule.
objective record_objective(recorder *r, const network *net, const network_inputs *inputs,
                           head_loss_options options);
