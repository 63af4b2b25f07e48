// Turns a block's calls into a graph. The model uses it too, for what lies outside the layers.
#pragma once

#include "blocks/modules.h"
#include "blocks/options.h"
#include "blocks/task.h"
#include "generate/kv_cache.h"
#include "ops/ops.h"

typedef struct parameter {
    const char *name; // The checkpoint's key.
    tfvk_shape shape;
    tfvk_init init[TFVK_MAX_INITS];
    double lr_scale;
    bool decays, frozen;
    bool is_matrix;    // A product reads it, or what is made from it alone.
    bool is_table;     // Of embeddings.
    bool is_looked_up; // By the tokens' ids, as such a table is, or by any others.
    bool is_adapter;   // One of LoRA's.
    size_t adapter;    // The index of its own first adapter, which the second follows; or 0.
    bool is_fixed;     // The user has frozen it, so it may be held rounded.
    uint32_t bits;     // Of each element, if it is held quantized; or 0.
    const char *part;  // As in a node's scope.
    uint32_t layer;    // From 1; 0 outside the layers.
} parameter;

typedef LIST(parameter) parameter_list;

// How a block came by a tensor.
typedef struct lineage {
    uint64_t hash;    // Of the calls that led to it.
    const char *name; // Its own, or if it is `derived`, that of one that it comes from; or NULL.
    bool derived;
    double id_bound; // If it is ids, or sums and whole multiples of them: the most that it can be.
} lineage;

typedef struct angle_table {
    rotary how;
    tensor *table;
} angle_table;

typedef struct handed_tensor {
    const char *name;
    uint32_t layer;
    tensor *value;
} handed_tensor;

// The tokens that a stack of layers reads, and what its layers have made for each other.
typedef struct stack_tokens {
    uint32_t batch, length;
    tensor *ids, *token_index; // As op_embedding takes them.
    tensor *positions;         // The same, in decoding.
    tensor *ids_as_floats;
    LIST(angle_table) angles;
    LIST(handed_tensor) kept;
} stack_tokens;

// From a block's call of route to its call of combine; zero at other times.
typedef struct routing {
    routes routes;
    tensor *gates; // Of each routed row.
    tfvk_shape token_shape;
} routing;

typedef struct row_run {
    uint32_t first, count;
} row_run;

// For a block that is grafted into a model.
typedef struct grafting {
    const block_spec *base; // NULL for any other block.
    bool in_base;           // The base's code is running.
    uint32_t wanted;        // The part that it is asked for, as TFVK_PART_*.
    // What the base's layer is like.
    bool is_standard;
    uint32_t layout;
    tfvk_attention_desc usual;
    // The block's own, to be called from within that part.
    tfvk_attend attend;
    tfvk_part activate;
    const tfvk_layer *layer;
} grafting;

typedef struct recorder recorder;
typedef tfvk_tensor (*block_callback)(tfvk_rec *rec, const tfvk_layer *layer);

// Must stay in place, like its settings, until the backward pass has been derived.
struct recorder {
    tfvk_rec rec; // First, so that a plugin's pointer is the recorder's.
    graph *graph;
    const block_spec *block;
    const tfvk_settings *settings;
    // Optional: calls the block, for one that follows what it does.
    tfvk_tensor (*call_through)(recorder *r, block_callback callback, const tfvk_layer *layer);
    bool training;
    bool always_drops; // Dropout is recorded at any rate, so that a fingerprint ignores the rate.

    parameter_list parameters; // In the graph's memory, in order of declaration.
    tensor_list parameter_tensors;
    tensor_list losses; // The auxiliary ones, each [1].
    bool reads_step;
    tensor *token_table, *head_weight; // The second is NULL until it is asked for.
    tensor *targets;                   // The step's words.
    head_loss_options loss_options;    // For a block's own cross-entropy.
    uint32_t reach;                    // The longest window or filter.

    LIST(lineage) lineages; // By tensor id.
    uint64_t fingerprint;   // A hash of all that the block's results depend on.
    uint64_t digest;        // Of every call, and of its result's shape.
    bool digests_backward;  // Each custom operation's backward is called at once, for the digest.
    bool awaits_blame;      // The last call failed, and its line is not yet in the message.

    const char *stack; // What the layers' names begin with: "", "encoder." or "decoder.".
    stack_tokens tokens;
    uint32_t layers_done; // In all stacks.
    tensor *encoded;      // In a decoder, the encoder's output.
    bool read_encoded;

    // Of the callback that is running.
    uint32_t layer_index;
    const char *prefix;     // Of its parameters' names.
    bool reuses_parameters; // They have been declared before.
    routing routing;
    grafting graft;
    row_run logit_rows; // If it is the one for the logits.

    kv_cache *cache;    // Only for decoding.
    tensor *state;      // Where a custom operation's latest state is kept.
    size_t cached;      // How many of its buffers have been asked for.
    bool stores_source; // Keys and values of the source are made here, and not read from it.

    kv_cache *held; // Only for checking gradients: the values that have none.
    size_t held_count;
    bool replays; // Those values are read from it, and not written.

    // Only while a block reshapes the model.
    tfvk_status (*count)(const block_spec *block, const tfvk_settings *settings, uint64_t *out,
                         tfvk_error *err);
    char note[256];
};

// ---- Calling the block (recorder.c) ------------------------------------------------------------

recorder recorder_start(graph *g, const block_spec *block, const tfvk_settings *settings,
                        bool training);

tensor *record_layer(recorder *r, uint32_t index, tensor *input);
tensor *record_embedded(recorder *r, tensor *x); // Gives x if the block has no such callback.

// For rows of the logits from `first` on. Only the first call declares parameters.
tensor *record_logits(recorder *r, tensor *logits, uint32_t first, bool again);

bool has_logits_callback(const recorder *r);
tensor *record_dropout(recorder *r, tensor *x);

// Marks a value through which no gradient passes, and gives it or the value that is held for it.
tensor *record_without_gradient(recorder *r, tensor *x);

// ---- Parameters (parameters.c) -----------------------------------------------------------------

void record_names_of_layer(recorder *r, uint32_t index); // Sets the prefix.
tensor *record_parameter(recorder *r, const tfvk_param_desc *desc);
tensor *record_table(recorder *r, const char *name, uint32_t rows); // Of d_model channels.
tensor *record_head_weight(recorder *r); // At any time, also inside a layer.

// After the last layer: sets what follows from how each parameter is read.
void find_parameter_roles(recorder *r);
tensor *record_norm(recorder *r, const char *name, tensor *x);
tensor *record_norm_like(recorder *r, const tfvk_norm_desc *desc, tensor *x); // On whole rows.

// On routed rows, these two have parameters for each expert.
tensor *record_dense(recorder *r, const char *name, tensor *x, uint32_t channels, double std);
tensor *record_linear(recorder *r, tensor *x, tensor *weight, tensor *bias);
tensor *record_product(recorder *r, tensor *x, tensor *weight, tensor *bias); // With no adapters.
bool is_routed(const recorder *r, const tensor *x);

// ---- LoRA (lora.c) -----------------------------------------------------------------------------

// What the weight's adapters add to its product with x; NULL if it has none.
tensor *record_adapters(recorder *r, tensor *x, const tensor *weight);
// The pieces of a weight, and whether each has an adapter. The first adapter has rank rows for each
// piece that does. The second has the weight's rows, which stay 0 in the other pieces.
typedef struct adapted_pieces {
    module_pieces pieces;
    bool has_adapter[TFVK_MAX_PIECES];
    uint32_t adapters;
} adapted_pieces;
adapted_pieces find_adapted_pieces(const block_spec *block, const tfvk_settings *settings,
                                   const parameter *weight);

// ---- Grafts (graft.c) --------------------------------------------------------------------------

void study_base_layer(recorder *r, uint32_t index);
// Gives the options that the block left at zero the base's values.
void take_usual_options(const recorder *r, tfvk_attention_desc *d);
// The base's call of attention, or of its activation, goes to the block's own in its place.
tfvk_tensor call_own_attend(recorder *r, const tfvk_attention_desc *given);
tfvk_tensor call_own_activate(recorder *r, tfvk_tensor x);

// ---- Tokens (sequence.c) -----------------------------------------------------------------------

static inline bool is_decoding(const recorder *r)
{
    return r->cache && !r->graph->scope.on_source;
}

static inline bool is_causal(const recorder *r)
{
    return !r->graph->scope.on_source && !is_encoder(r->settings);
}

// The rows that a table of positions needs, and those of them that belong to these tokens.
uint32_t position_count(const recorder *r);
tensor *record_at_positions(recorder *r, tensor *table);

tensor *record_token_facts(recorder *r, token_fact fact);
tensor *record_token_shares(recorder *r); // Each token's weight in a mean; 0 for padding.

// What an operation reads of earlier tokens. Zero is all of them, in fp32.
typedef struct recent_tokens {
    uint32_t span;   // The latest, with the token itself.
    uint32_t pinned; // And the first.
    precision format;
} recent_tokens;

// In decoding, x with those tokens; otherwise x.
tensor *record_recent(recorder *r, tensor *x, recent_tokens which);
bool recent_tokens_wrap(const recorder *r, recent_tokens which);

// What the next record_recent will append to; NULL except in decoding.
tensor *peek_recent(recorder *r, const tensor *like, recent_tokens which);

// In decoding, x as it was first made from the source; otherwise x.
tensor *record_source_cache(recorder *r, tensor *x, precision format);
