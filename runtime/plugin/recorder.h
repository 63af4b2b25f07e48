// The runtime's side of tfvk/plugin.h: turns a block's calls into a graph.
#pragma once

#include "plugin/history.h"
#include "plugin/options.h"

typedef struct parameter {
    const char *name; // The checkpoint's key.
    tfvk_shape shape;
    tfvk_init init[TFVK_MAX_INITS];
    bool decays;
    const char *part; // As in a node's scope.
    uint32_t layer;   // From 1; 0 outside the layers.
} parameter;

typedef LIST(parameter) parameter_list;

typedef struct recorder recorder;

// Must stay in place, like its settings, until the backward pass has been derived.
struct recorder {
    tfvk_rec rec; // First, so that a plugin's pointer is the recorder's.
    graph *graph;
    const block_spec *block;
    const tfvk_settings *settings;
    bool training;

    parameter_list parameters; // In the graph's memory, in order of declaration.
    tensor_list parameter_tensors;
    tensor *rope_angles;
    uint64_t trace; // A hash of the block's calls so far.

    const char *stack;    // What the layers' names begin with: "", "encoder." or "decoder.".
    uint32_t layers_done; // In all stacks.
    const char *prefix;   // Of the names in the current layer.
    tensor *encoded;      // In a decoder, the encoder's output.
    bool read_encoded;

    history *history;   // Only for decoding.
    size_t histories;   // How many of its buffers have been asked for.
    bool stores_source; // Keys and values of the source are made here, and not read from it.

    // Only while a block reshapes the model.
    tfvk_status (*count)(const block_spec *block, const tfvk_settings *settings, uint64_t *out,
                         tfvk_error *err);
    char note[256];
};

recorder recorder_start(graph *g, const block_spec *block, const tfvk_settings *settings,
                        bool training);

// Records one layer by calling the block.
tensor *record_layer(recorder *r, uint32_t index, tensor *input);

// The model uses these too, for what lies outside the layers.
tensor *record_parameter(recorder *r, const tfvk_param_desc *desc);
tensor *record_norm(recorder *r, const char *name, tensor *x);
tensor *record_dense(recorder *r, const char *name, tensor *x, uint32_t channels, double std);
tensor *record_dropout(recorder *r, tensor *x);

static inline bool is_decoding(const recorder *r)
{
    return r->history && !r->graph->scope.on_source;
}

// In decoding, these give x with all tokens before it, and x as it was first made from the source.
tensor *record_history(recorder *r, tensor *x, precision format);
tensor *record_source_history(recorder *r, tensor *x, precision format);
