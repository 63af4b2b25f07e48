// The interface between tfvk and a block.
//
// A plugin is a shared object that exports one symbol, by TFVK_EXPORT_BLOCK, and links to nothing
// of tfvk or Vulkan. Its block records the forward pass of one layer; the runtime derives the
// gradients, fuses operations and places memory.
//
// This file has the types, and includes calls.h, which has the calls. To change one part of the
// standard layer, include standard.h.
//
// Structs that begin with `struct_size` only gain fields, and a zero field keeps the earlier
// behaviour. A runtime refuses a struct that sets a field or a flag which it does not have. Strings
// and descriptors are copied by the call unless their comment says otherwise.
#ifndef TFVK_PLUGIN_H
#define TFVK_PLUGIN_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define TFVK_EXPORTED_ __declspec(dllexport)
#else
#define TFVK_EXPORTED_ __attribute__((visibility("default")))
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define TFVK_PRINTF_(index) __attribute__((format(gnu_printf, index, (index) + 1)))
#elif defined(__GNUC__)
#define TFVK_PRINTF_(index) __attribute__((format(printf, index, (index) + 1)))
#else
#define TFVK_PRINTF_(index)
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Rises when the table of calls grows. A runtime loads plugins of its own ABI and all earlier ones.
#define TFVK_ABI 3

// ---- Settings ----------------------------------------------------------------------------------

enum { TFVK_NORM_LAYER, TFVK_NORM_RMS };
// The last is since ABI 2.
enum { TFVK_RELU, TFVK_GELU, TFVK_GELU_TANH, TFVK_SWIGLU, TFVK_GEGLU, TFVK_GEGLU_TANH };
enum {
    TFVK_POSITIONS_LEARNED,
    TFVK_POSITIONS_NONE,
    TFVK_POSITIONS_SINUSOIDAL,
    TFVK_POSITIONS_ROPE
};
// A classifier's layers are a masked model's, and that is the task which they are told.
enum { TFVK_TASK_CAUSAL, TFVK_TASK_MASKED, TFVK_TASK_SEQ2SEQ, TFVK_TASK_CLASSIFY };

// What every block honours, so that a comparison changes one thing at a time.
typedef struct tfvk_settings {
    uint32_t struct_size;
    uint32_t vocab;
    uint32_t context;
    uint32_t d_model;
    uint32_t layers;
    uint32_t heads;
    uint32_t d_head;     // Attention is heads * d_head wide, which need not be d_model.
    uint32_t d_ff;       // For gated activations, the width after gating.
    uint32_t norm;       // TFVK_NORM_*
    uint32_t activation; // TFVK_RELU and the like.
    uint32_t positions;  // TFVK_POSITIONS_*
    uint32_t task;       // TFVK_TASK_*
    bool bias;
    bool attn_scale;
    bool tie_embeddings;
    bool final_norm;
    double norm_eps;
    double dropout;
    // BERT's extras. They lie outside the layers.
    uint32_t token_types;
    bool embed_norm;
    bool head_transform;
    bool head_bias;
    bool reserved; // A later field then starts past this size.
    // Since ABI 2. A block need not read it: tfvk takes an initial deviation of up to 0.02 as meant
    // for an init_std of 0.02, and scales it, unless the block has made it from this field.
    double init_std;
    uint32_t classes; // A classifier's, or 1 if it gives a number. Otherwise 0.
    uint32_t reserved_too;
} tfvk_settings;

// ---- Tensors -----------------------------------------------------------------------------------

// An fp32 value of the layer being recorded. An id of 0 is the null tensor.
typedef struct tfvk_tensor {
    uint32_t id;
} tfvk_tensor;

#define TFVK_MAX_RANK 4

// Row-major, outermost dimension first. The last dimension holds the channels.
typedef struct tfvk_shape {
    uint32_t rank;
    uint32_t dims[TFVK_MAX_RANK];
} tfvk_shape;

#define TFVK_COUNT_(a, b, c, d, count, ...) count
#define TFVK_SHAPE(...) ((tfvk_shape){TFVK_COUNT_(__VA_ARGS__, 4, 3, 2, 1, 0), {__VA_ARGS__}})

// Initial values for a run of rows, drawn from a normal distribution.
typedef struct tfvk_init {
    uint32_t rows; // Along the first dimension; 0 takes all that remain.
    double mean;
    double std; // 0 fills the rows with the mean.
} tfvk_init;

#define TFVK_MAX_INITS 4

// Weight decay applies to parameters of two dimensions, and to no others, unless a flag says so.
#define TFVK_PARAM_NO_DECAY 1U
#define TFVK_PARAM_DECAY 2U // Since ABI 2.
// It keeps its initial values, and costs no gradient and no optimizer state. Since ABI 3.
#define TFVK_PARAM_FROZEN 4U

typedef struct tfvk_param_desc {
    uint32_t struct_size;
    uint32_t flags;   // TFVK_PARAM_* bits.
    const char *name; // Unique in the layer. The checkpoint's key is "layers.N." and this.
    tfvk_shape shape;
    tfvk_init init[TFVK_MAX_INITS]; // Consecutive runs of rows; rows that none takes start at 0.
    double lr_scale;                // Multiplies its learning rate; 0 stands for 1. Since ABI 3.
} tfvk_param_desc;

#define TFVK_PARAM(...) (&(tfvk_param_desc){.struct_size = sizeof(tfvk_param_desc), __VA_ARGS__})

typedef struct tfvk_norm_desc {
    uint32_t struct_size;
    uint32_t kind;    // TFVK_NORM_*
    const char *name; // Declares parameters as tfvk_norm does. With NULL, there are none.
    uint32_t heads;   // Norms each of this many runs of channels, with the same parameters.
    double eps;       // 0 takes the settings'.
} tfvk_norm_desc;

#define TFVK_NORM(...) (&(tfvk_norm_desc){.struct_size = sizeof(tfvk_norm_desc), __VA_ARGS__})

// An option that is left at zero costs nothing.
typedef struct tfvk_attention_desc {
    uint32_t struct_size;
    tfvk_tensor q;  // [batch, length, heads * d_head], head by head.
    tfvk_tensor k;  // The same, or with fewer heads: each then serves a group of query heads.
    tfvk_tensor v;  // As many heads as k, of any width.
    uint32_t cross; // Not 0: k and v come from tfvk_layer.encoded, and every query sees them all.

    // The rest is since ABI 2. A key's distance is its query's position less its own.
    uint32_t heads;       // Of q, in place of heads as wide as the settings' d_head.
    uint32_t window;      // A query sees only the keys that are fewer than this many tokens away,
    uint32_t sink_tokens; // and this many at the start of the sequence.
    tfvk_tensor sinks;    // [heads]: one more score in each softmax, whose value is zero.
    uint32_t alibi; // Not 0: takes the distance, times ALiBi's slope for the head, off a score.
    // [heads, 3 or more]: adds entry distance + bias_ahead to a score, or the nearest that there
    // is.
    tfvk_tensor bias;
    uint32_t bias_ahead;
    uint32_t rope_pairs; // How many rope_pair_scalings there are.
    uint32_t no_rope;    // Not 0: no rotary positions, whatever the settings say.
    double scale;        // Multiplies q . k, in place of the settings' 1 / sqrt(d_head).
    double soft_cap; // Then the score becomes soft_cap * tanh(score / soft_cap), before any bias.

    // Any of these turns rotary positions on, whatever the settings say.
    double rope_base;    // In place of 10,000.
    double rope_share;   // Only this share of each head turns, from its first channel on.
    double rope_scaling; // Positions are divided by this,
    const double *rope_pair_scalings; // and by one of these for each pair of channels that turn.

    // The rest is since ABI 3.
    tfvk_tensor key_bias; // [batch, length, heads]: is added to each score of that key, in fp32.
    tfvk_tensor segments; // [batch, length, 1]: a query sees only the keys with its own number.
    // Each key and value is the mean of a block of this many tokens, taken after rotary positions.
    // A query sees the blocks that have ended, and gets zeros if none has.
    uint32_t pool;
    // A query sees only the blocks of `block` tokens that `chosen` names for its head of keys. That
    // is [batch, length, heads of keys, any number].
    uint32_t block;
    tfvk_tensor chosen;
    uint32_t reserved; // A later field then starts past this size.
} tfvk_attention_desc;

#define TFVK_ATTENTION(...)                                                                        \
    (&(tfvk_attention_desc){.struct_size = sizeof(tfvk_attention_desc), __VA_ARGS__})

// For each head, with a state S of keys by values that starts at zero:
//
//     S[t] = a[t] S[t - 1] + k[t] v[t]^T        y[t] = scale q[t] S[t]
//
// With the delta rule, beta[t] (v[t] - k[t] a[t] S[t - 1]) takes the place of v[t].
// All are [batch, length, channels], head by head. Since ABI 3.
typedef struct tfvk_recurrence_desc {
    uint32_t struct_size;
    tfvk_tensor q, k, v; // A head of q and k has at most 256 channels.
    // log a, which counts as 0 if it is above. It has a channel for each head, or for each channel
    // of each head's key. The null tensor is no decay.
    tfvk_tensor log_decay;
    tfvk_tensor beta;      // A channel for each head. It turns the delta rule on.
    tfvk_tensor time_step; // In its place, a channel for each head that only multiplies v.
    uint32_t heads;        // Of v; 0 takes the settings'.
    uint32_t key_heads;    // Of q and k, if each serves a group of those.
    uint32_t unit_keys;    // Not 0: each head of q and k is first scaled to a length of 1.
    uint32_t reserved;
    double scale; // 0 stands for 1.
} tfvk_recurrence_desc;

#define TFVK_RECURRENCE(...)                                                                       \
    (&(tfvk_recurrence_desc){.struct_size = sizeof(tfvk_recurrence_desc), __VA_ARGS__})

// ---- Custom operations -------------------------------------------------------------------------

typedef struct tfvk_rec tfvk_rec;

#define TFVK_MAX_OPERANDS 8

// A compute shader of the plugin's own, written against tfvk/kernel.glsl. Its SPIR-V must be
// static.
typedef struct tfvk_kernel {
    uint32_t struct_size;
    const char *name;
    const uint32_t *spirv;
    size_t spirv_size;       // In bytes.
    uint32_t inputs;         // Bindings 0 onwards.
    uint32_t outputs;        // The bindings after the inputs. The kernel writes every element.
    uint32_t shared_inputs;  // Bit i: input i has no batch dimension. All other operands have.
    uint32_t constants_size; // Bytes of push constants, 112 at most.
    // In place of `spirv`: the shader's text, of up to 1 MiB, which tfvk compiles. It needs no
    // #version, and kernel.glsl is included for it. Since ABI 2.
    const char *glsl;
} tfvk_kernel;

typedef struct tfvk_dispatch_desc {
    uint32_t struct_size;
    const tfvk_kernel *kernel;
    tfvk_tensor inputs[TFVK_MAX_OPERANDS];
    tfvk_shape outputs[TFVK_MAX_OPERANDS];
    const void *constants;
    uint32_t groups; // Workgroups for each row of the batch.
} tfvk_dispatch_desc;

#define TFVK_DISPATCH(...)                                                                         \
    (&(tfvk_dispatch_desc){.struct_size = sizeof(tfvk_dispatch_desc), __VA_ARGS__})

// One use of a custom operation. The runtime hands the same struct to forward and to backward.
typedef struct tfvk_call {
    uint32_t struct_size;
    tfvk_tensor inputs[TFVK_MAX_OPERANDS];
    tfvk_tensor output;                   // Set by forward.
    tfvk_tensor saved[TFVK_MAX_OPERANDS]; // Whatever else forward wants backward to have.
    tfvk_tensor output_gradient;          // Given to backward.
    // Set by backward; the null tensor for none. A gradient may have any shape that its input
    // broadcasts to, and the runtime sums it: a kernel leaves one partial sum per batch row.
    tfvk_tensor input_gradients[TFVK_MAX_OPERANDS];
} tfvk_call;

// A token's result depends on other tokens, so the operation's kernels must follow the mask.
#define TFVK_MIXES_TOKENS 1U

// An operation with its own derivative. Both callbacks dispatch kernels or call built-in
// operations. Must be static.
typedef struct tfvk_operation {
    uint32_t struct_size;
    uint32_t flags; // TFVK_MIXES_TOKENS, or 0.
    const char *name;
    void (*forward)(tfvk_rec *rec, tfvk_call *call);
    void (*backward)(tfvk_rec *rec, tfvk_call *call); // Without one, the block cannot train.
    // For exports, if it has kernels: Python source that defines forward(*inputs) in PyTorch. It
    // may use torch, F, run.causal and run.is_real [batch, length]. Since ABI 3.
    const char *torch;
} tfvk_operation;

// ---- Blocks ------------------------------------------------------------------------------------

enum {
    TFVK_OPTION_CHOICE,  // One of `choices`, read as its index.
    TFVK_OPTION_INTEGER, // From `min` to `max`.
    TFVK_OPTION_NUMBER,  // From `min` to `max`.
    TFVK_OPTION_AMOUNT,  // A count (41M) or a share (85%), read with tfvk_option_amount.
    // One of two `choices` for each layer, typed as their first letters, which repeat: "ssf". It is
    // read as 1 + the index of this layer's choice. Since ABI 2.
    TFVK_OPTION_PATTERN,
};

// A key that users give as `block:key=value`. The runtime parses, checks and stores it.
typedef struct tfvk_option_desc {
    uint32_t struct_size;
    uint32_t type; // TFVK_OPTION_*
    const char *name;
    const char *help;
    const char *default_value; // As a user would type it. With NULL, an unset option reads as 0.
    const char *choices;       // Separated by bars: "pre|post".
    double min, max;           // Both 0: no range.
    // Since ABI 3. Its value in a checkpoint from before the block had this option, if that is not
    // the default.
    const char *earlier_value;
} tfvk_option_desc;

#define TFVK_OPTION(...)                                                                           \
    {                                                                                              \
        .struct_size = sizeof(tfvk_option_desc), __VA_ARGS__                                       \
    }

typedef struct tfvk_layer {
    uint32_t struct_size;
    uint32_t index; // From 0.
    const tfvk_settings *settings;
    tfvk_tensor input; // [batch, length, d_model]
    // In the decoder of a seq2seq model, the encoder's output; otherwise the null tensor. A block
    // that never uses it is refused for that task.
    tfvk_tensor encoded;
    // Since ABI 3. A block may set it in a copy: standard.h then starts the output matrices at this
    // deviation, and does not shrink them by the depth.
    double output_std;
} tfvk_layer;

// The parts of a layer that standard.h lets a block replace.
typedef tfvk_tensor (*tfvk_part)(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x);

// `heads` has q, k and v, which were made from x.
typedef tfvk_tensor (*tfvk_attend)(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                                   tfvk_attention_desc *heads);

typedef struct tfvk_block {
    uint32_t struct_size;
    uint32_t abi;
    const char *name; // Letters, digits, '-' and '_'.
    const char *help; // One line.
    const tfvk_option_desc *options;
    uint32_t option_count;
    // Optional: changes the model's shape before it is built. A checkpoint stores the outcome, so
    // this is not called when one is loaded.
    void (*reshape)(tfvk_rec *rec, tfvk_settings *settings);
    // Returns the layer's output, shaped like its input. Keeps no state: it is called many times,
    // for any batch and length, and must declare the same parameters each time.
    tfvk_tensor (*record)(tfvk_rec *rec, const tfvk_layer *layer);

    // These two are optional, and since ABI 2. Each returns a tensor shaped like `layer->input`.
    // The first gets the embedded tokens before layer 0 does, and counts as that layer for
    // tfvk_keep.
    tfvk_tensor (*embedded)(tfvk_rec *rec, const tfvk_layer *layer);
    // The second gets logits [tokens, vocab]. So that they need not all be in memory, it is called
    // for a run of the batch's tokens at a time.
    tfvk_tensor (*logits)(tfvk_rec *rec, const tfvk_layer *layer);

    // These too. Settings that it takes in place of the preset's: "norm=rms,bias=false".
    const char *defaults;
    // The kinds of Hugging Face folder that it reads and writes (family.h), up to a NULL.
    const struct tfvk_family *const *families;

    // Since ABI 3. Raise it when the block records the same function through other calls. Its
    // earlier checkpoints then load with no warning that it has changed.
    uint64_t revision;
} tfvk_block;

#ifdef __cplusplus
#define TFVK_LINKAGE_ extern "C"
#else
#define TFVK_LINKAGE_
#endif

#define TFVK_EXPORT_BLOCK(...)                                                                     \
    TFVK_LINKAGE_ TFVK_EXPORTED_ const tfvk_block tfvk_plugin = {                                  \
        .struct_size = sizeof(tfvk_block), .abi = TFVK_ABI, __VA_ARGS__}

// ---- Calls -------------------------------------------------------------------------------------

typedef struct tfvk_host tfvk_host;

// Valid until the callback that was given it returns.
struct tfvk_rec {
    const tfvk_host *host;
};

#ifdef __cplusplus
}
#endif

#include "calls.h"

#endif
