// The interface between tfvk and a block.
//
// A plugin is a shared object that exports one symbol, by TFVK_EXPORT_BLOCK, and links to nothing
// of tfvk or Vulkan. Its block records the forward pass of one layer; the runtime derives the
// gradients, fuses operations and places memory.
//
// The calls below are made inside a block's callbacks, on the thread that runs them. The first
// failure is kept, with the block's name, the layer and the shapes. Later calls do nothing and
// return the null tensor, so a block reads like its equations, with no checks between.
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

#ifdef __cplusplus
extern "C" {
#endif

// Rises when the table of calls grows. A runtime loads plugins of its own ABI and all earlier ones.
#define TFVK_ABI 1

// ---- Settings ----------------------------------------------------------------------------------

enum { TFVK_NORM_LAYER, TFVK_NORM_RMS };
enum { TFVK_RELU, TFVK_GELU, TFVK_GELU_TANH, TFVK_SWIGLU, TFVK_GEGLU };
enum {
    TFVK_POSITIONS_LEARNED,
    TFVK_POSITIONS_NONE,
    TFVK_POSITIONS_SINUSOIDAL,
    TFVK_POSITIONS_ROPE
};
enum { TFVK_TASK_CAUSAL, TFVK_TASK_MASKED, TFVK_TASK_SEQ2SEQ };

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

// Weight decay applies to parameters of two dimensions, unless they set this flag.
#define TFVK_PARAM_NO_DECAY 1U

typedef struct tfvk_param_desc {
    uint32_t struct_size;
    uint32_t flags;   // TFVK_PARAM_* bits.
    const char *name; // Unique in the layer. The checkpoint's key is "layers.N." and this.
    tfvk_shape shape;
    tfvk_init init[TFVK_MAX_INITS]; // Consecutive runs of rows; rows that none takes start at 0.
} tfvk_param_desc;

#define TFVK_PARAM(...) (&(tfvk_param_desc){.struct_size = sizeof(tfvk_param_desc), __VA_ARGS__})

typedef struct tfvk_attention_desc {
    uint32_t struct_size;
    tfvk_tensor q;  // [batch, length, heads * d_head], head by head.
    tfvk_tensor k;  // The same, or with fewer heads: each then serves a group of query heads.
    tfvk_tensor v;  // Shaped like k.
    uint32_t cross; // Not 0: k and v come from tfvk_layer.encoded, and every query sees them all.
} tfvk_attention_desc;

#define TFVK_ATTENTION(...)                                                                        \
    (&(tfvk_attention_desc){.struct_size = sizeof(tfvk_attention_desc), __VA_ARGS__})

// ---- Custom operations -------------------------------------------------------------------------

typedef struct tfvk_rec tfvk_rec;

#define TFVK_MAX_OPERANDS 8

// A compute shader of the plugin's own, written against tfvk/kernel.glsl. Must be static.
typedef struct tfvk_kernel {
    uint32_t struct_size;
    const char *name;
    const uint32_t *spirv;
    size_t spirv_size;       // In bytes.
    uint32_t inputs;         // Bindings 0 onwards.
    uint32_t outputs;        // The bindings after the inputs. The kernel writes every element.
    uint32_t shared_inputs;  // Bit i: input i has no batch dimension. All other operands have.
    uint32_t constants_size; // Bytes of push constants, 112 at most.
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
} tfvk_operation;

// ---- Blocks ------------------------------------------------------------------------------------

enum {
    TFVK_OPTION_CHOICE,  // One of `choices`, read as its index.
    TFVK_OPTION_INTEGER, // From `min` to `max`.
    TFVK_OPTION_NUMBER,  // From `min` to `max`.
    TFVK_OPTION_AMOUNT,  // A count (41M) or a share (85%), read with tfvk_option_amount.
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
} tfvk_layer;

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
} tfvk_block;

#ifdef __cplusplus
#define TFVK_LINKAGE_ extern "C"
#else
#define TFVK_LINKAGE_
#endif

#define TFVK_EXPORT_BLOCK(...)                                                                     \
    TFVK_LINKAGE_ __attribute__((visibility("default"))) const tfvk_block tfvk_plugin = {          \
        .struct_size = sizeof(tfvk_block), .abi = TFVK_ABI, __VA_ARGS__}

// ---- Calls -------------------------------------------------------------------------------------

// The runtime's side of the functions below. It only grows.
typedef struct tfvk_host {
    void (*refuse)(tfvk_rec *, const char *, va_list);
    void (*note)(tfvk_rec *, const char *, va_list);
    double (*option)(tfvk_rec *, const char *, double);
    uint64_t (*count)(tfvk_rec *, const tfvk_settings *, size_t);
    tfvk_shape (*shape_of)(tfvk_rec *, tfvk_tensor);
    tfvk_tensor (*param)(tfvk_rec *, const tfvk_param_desc *);
    tfvk_tensor (*linear)(tfvk_rec *, tfvk_tensor, tfvk_tensor, tfvk_tensor);
    tfvk_tensor (*dense)(tfvk_rec *, const char *, tfvk_tensor, uint32_t, double);
    tfvk_tensor (*norm)(tfvk_rec *, const char *, tfvk_tensor);
    tfvk_tensor (*attention)(tfvk_rec *, const tfvk_attention_desc *);
    tfvk_tensor (*activate)(tfvk_rec *, tfvk_tensor, uint32_t);
    tfvk_tensor (*add)(tfvk_rec *, tfvk_tensor, tfvk_tensor);
    tfvk_tensor (*mul)(tfvk_rec *, tfvk_tensor, tfvk_tensor);
    tfvk_tensor (*scale)(tfvk_rec *, tfvk_tensor, double);
    tfvk_tensor (*dropout)(tfvk_rec *, tfvk_tensor);
    tfvk_tensor (*reshape)(tfvk_rec *, tfvk_tensor, tfvk_shape);
    tfvk_tensor (*slice)(tfvk_rec *, tfvk_tensor, uint32_t, uint32_t);
    tfvk_tensor (*concat)(tfvk_rec *, const tfvk_tensor *, uint32_t);
    tfvk_tensor (*apply)(tfvk_rec *, const tfvk_operation *, const tfvk_tensor *, uint32_t);
    void (*dispatch)(tfvk_rec *, const tfvk_dispatch_desc *, tfvk_tensor *);
    tfvk_tensor (*history)(tfvk_rec *, tfvk_tensor);
} tfvk_host;

// Valid until the callback that was given it returns.
struct tfvk_rec {
    const tfvk_host *host;
};

// Refuses the settings or options. Say what is wrong and what would work.
__attribute__((format(printf, 2, 3))) static inline void tfvk_fail(tfvk_rec *rec,
                                                                   const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rec->host->refuse(rec, format, values);
    va_end(values);
}

// In `reshape`: one line for the user about what it chose.
__attribute__((format(printf, 2, 3))) static inline void tfvk_note(tfvk_rec *rec,
                                                                   const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rec->host->note(rec, format, values);
    va_end(values);
}

// The value of one of the block's options.
static inline double tfvk_option(tfvk_rec *rec, const char *name)
{
    return rec->host->option(rec, name, 1);
}

// An amount as a count. A share is taken of `whole`.
static inline double tfvk_option_amount(tfvk_rec *rec, const char *name, double whole)
{
    return rec->host->option(rec, name, whole);
}

// The parameters of a whole model of this block at other settings; 0 after a failure.
static inline uint64_t tfvk_count(tfvk_rec *rec, const tfvk_settings *settings)
{
    return rec->host->count(rec, settings, sizeof *settings);
}

// All zeros after a failure.
static inline tfvk_shape tfvk_shape_of(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->shape_of(rec, x);
}

// Declares a trainable tensor. The runtime owns its storage, gradient and optimizer state.
static inline tfvk_tensor tfvk_param(tfvk_rec *rec, const tfvk_param_desc *desc)
{
    return rec->host->param(rec, desc);
}

// x W^T + bias, with W [out, in]. The bias is [out], or the null tensor.
static inline tfvk_tensor tfvk_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight,
                                      tfvk_tensor bias)
{
    return rec->host->linear(rec, x, weight, bias);
}

// A linear layer with its own parameters: NAME.weight, normal with deviation `std`, and, where the
// settings have biases, NAME.bias, zero.
static inline tfvk_tensor tfvk_dense(tfvk_rec *rec, const char *name, tfvk_tensor x,
                                     uint32_t channels, double std)
{
    return rec->host->dense(rec, name, x, channels, std);
}

// The settings' norm over the channels. Declares NAME.weight and, where it has one, NAME.bias.
static inline tfvk_tensor tfvk_norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return rec->host->norm(rec, name, x);
}

// softmax(Q K^T + mask) V for each head. The mask, the scale, rotary positions and dropout come
// from the settings. The result is shaped like q.
static inline tfvk_tensor tfvk_attention(tfvk_rec *rec, const tfvk_attention_desc *desc)
{
    return rec->host->attention(rec, desc);
}

// How many channels an activation takes to give `channels`.
static inline uint32_t tfvk_activation_inputs(uint32_t activation, uint32_t channels)
{
    return activation == TFVK_SWIGLU || activation == TFVK_GEGLU ? 2 * channels : channels;
}

// A gated activation halves the channels: act(first half) * second half.
static inline tfvk_tensor tfvk_activate(tfvk_rec *rec, tfvk_tensor x, uint32_t activation)
{
    return rec->host->activate(rec, x, activation);
}

// Adding and multiplying broadcast as NumPy does.
static inline tfvk_tensor tfvk_add(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return rec->host->add(rec, a, b);
}

static inline tfvk_tensor tfvk_mul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return rec->host->mul(rec, a, b);
}

static inline tfvk_tensor tfvk_scale(tfvk_rec *rec, tfvk_tensor x, double factor)
{
    return rec->host->scale(rec, x, factor);
}

// At the settings' rate, in training only.
static inline tfvk_tensor tfvk_dropout(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->dropout(rec, x);
}

// The same elements in the same order.
static inline tfvk_tensor tfvk_reshape(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape)
{
    return rec->host->reshape(rec, x, shape);
}

// `count` channels, starting at `first`.
static inline tfvk_tensor tfvk_slice(tfvk_rec *rec, tfvk_tensor x, uint32_t first, uint32_t count)
{
    return rec->host->slice(rec, x, first, count);
}

// Joins tensors that differ only in their channels.
static inline tfvk_tensor tfvk_concat(tfvk_rec *rec, const tfvk_tensor *parts, uint32_t count)
{
    return rec->host->concat(rec, parts, count);
}

// Records a custom operation on up to TFVK_MAX_OPERANDS inputs.
static inline tfvk_tensor tfvk_apply(tfvk_rec *rec, const tfvk_operation *operation,
                                     const tfvk_tensor *inputs, uint32_t count)
{
    return rec->host->apply(rec, operation, inputs, count);
}

// Inside the forward of an operation that mixes tokens: x [batch, length, channels] with the tokens
// that came before it. In decoding that is [batch, capacity, channels], in which the new tokens
// start at the kernel's tfvk_position(); at any other time it is x. If such an operation asks for
// no history, decoding runs the whole prefix again for each token.
static inline tfvk_tensor tfvk_history(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->history(rec, x);
}

// Inside a custom operation: runs a kernel, and puts its results in `outputs`.
static inline void tfvk_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *desc,
                                 tfvk_tensor *outputs)
{
    rec->host->dispatch(rec, desc, outputs);
}

#ifdef __cplusplus
}
#endif

#endif
