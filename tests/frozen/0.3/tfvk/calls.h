// What a block can record. plugin.h includes this.
//
// These calls are made inside a block's callbacks, on the thread that runs them. The first failure
// is kept, with the source line, the layer and the tensors. Later calls do nothing and return the
// null tensor, so a block reads like its equations, with no checks between.
#ifndef TFVK_CALLS_H
#define TFVK_CALLS_H

// Declares a call, with its slot in the runtime's table. A new call takes the next slot, and
// tools/generate writes the rest of it into host.h. A name that ends in _ is for this file alone.
#define TFVK_CALL(slot) static inline

TFVK_CALL(0) void tfvk_refuse_(tfvk_rec *rec, const char *format, va_list values);
TFVK_CALL(1) void tfvk_note_(tfvk_rec *rec, const char *format, va_list values);
TFVK_CALL(2) double tfvk_option_(tfvk_rec *rec, const char *name, double whole);
TFVK_CALL(3) uint64_t tfvk_count_(tfvk_rec *rec, const tfvk_settings *settings, size_t size);
TFVK_CALL(21) void tfvk_blame_(tfvk_rec *rec, const char *file, int line);
TFVK_CALL(22)
tfvk_tensor tfvk_map_(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b, tfvk_tensor c);

static inline tfvk_tensor tfvk_at_line_(tfvk_rec *rec, const char *file, int line,
                                        tfvk_tensor result)
{
    if (!result.id)
        tfvk_blame_(rec, file, line);
    return result;
}

#define TFVK_FIRST_(first, ...) first
#define TFVK_AT_LINE_(function, ...)                                                               \
    tfvk_at_line_(TFVK_FIRST_(__VA_ARGS__, 0), __FILE__, __LINE__, (function)(__VA_ARGS__))

// ---- Options and settings -----------------------------------------------------------------------

// Refuses the settings or options. Say what is wrong and what would work.
TFVK_PRINTF_(2) static inline void tfvk_fail(tfvk_rec *rec, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    tfvk_refuse_(rec, format, values);
    va_end(values);
}

// In `reshape`: one line for the user about what it chose.
TFVK_PRINTF_(2) static inline void tfvk_note(tfvk_rec *rec, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    tfvk_note_(rec, format, values);
    va_end(values);
}

// The value of one of the block's options.
static inline double tfvk_option(tfvk_rec *rec, const char *name)
{
    return tfvk_option_(rec, name, 1);
}

// An amount as a count. A share is taken of `whole`.
static inline double tfvk_option_amount(tfvk_rec *rec, const char *name, double whole)
{
    return tfvk_option_(rec, name, whole);
}

// The parameters of a whole model of this block at other settings; 0 after a failure.
static inline uint64_t tfvk_count(tfvk_rec *rec, const tfvk_settings *settings)
{
    return tfvk_count_(rec, settings, sizeof *settings);
}

// ---- Layers with parameters ---------------------------------------------------------------------

// Declares a trainable tensor. The runtime owns its storage, gradient and optimizer state.
TFVK_CALL(5) tfvk_tensor tfvk_param(tfvk_rec *rec, const tfvk_param_desc *desc);

// x W^T + bias, with W [out, in]. The bias is [out], or the null tensor.
TFVK_CALL(6)
tfvk_tensor tfvk_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight, tfvk_tensor bias);

// A linear layer with its own parameters: NAME.weight, normal with deviation `std`, and, where the
// settings have biases, NAME.bias, zero.
TFVK_CALL(7)
tfvk_tensor tfvk_dense(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels,
                       double std);

// The settings' norm over the channels. Declares NAME.weight and, where it has one, NAME.bias.
TFVK_CALL(8) tfvk_tensor tfvk_norm(tfvk_rec *rec, const char *name, tfvk_tensor x);

// softmax(Q K^T + mask) V for each head. The mask, the scale, rotary positions and dropout come
// from the settings, unless `desc` gives them. The result has q's heads, as wide as v's.
TFVK_CALL(9) tfvk_tensor tfvk_attention(tfvk_rec *rec, const tfvk_attention_desc *desc);

// How many channels an activation takes to give `channels`.
static inline uint32_t tfvk_activation_inputs(uint32_t activation, uint32_t channels)
{
    return activation >= TFVK_SWIGLU ? 2 * channels : channels;
}

// A gated activation halves the channels: act(first half) * second half.
TFVK_CALL(10) tfvk_tensor tfvk_activate(tfvk_rec *rec, tfvk_tensor x, uint32_t activation);

// At the settings' rate, in training only.
TFVK_CALL(14) tfvk_tensor tfvk_dropout(tfvk_rec *rec, tfvk_tensor x);

// A LayerNorm or an RMSNorm, with or without parameters, and whole or head by head. Since ABI 2.
TFVK_CALL(31) tfvk_tensor tfvk_normalize(tfvk_rec *rec, tfvk_tensor x, const tfvk_norm_desc *desc);

// Each head of x [..., heads * in] by its own part of a weight [heads, out, in]. Since ABI 2.
TFVK_CALL(32) tfvk_tensor tfvk_head_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight);

// Each head of x [..., heads * width] times its own gain, of [heads] or [batch, length, heads].
// Since ABI 3.
TFVK_CALL(46) tfvk_tensor tfvk_head_scale(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor gains);

// ---- Shapes -------------------------------------------------------------------------------------

// All zeros after a failure.
TFVK_CALL(4) tfvk_shape tfvk_shape_of(tfvk_rec *rec, tfvk_tensor x);

// The same elements in the same order.
TFVK_CALL(15) tfvk_tensor tfvk_reshape(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape);

// `count` channels, starting at `first`.
TFVK_CALL(16) tfvk_tensor tfvk_slice(tfvk_rec *rec, tfvk_tensor x, uint32_t first, uint32_t count);

// Joins tensors that differ only in their channels.
TFVK_CALL(17) tfvk_tensor tfvk_concat(tfvk_rec *rec, const tfvk_tensor *parts, uint32_t count);

// Repeats x along the dimensions where it has 1, or none. Since ABI 2.
TFVK_CALL(24) tfvk_tensor tfvk_broadcast(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape);

// In these two, a negative axis counts from the last. Since ABI 3.
TFVK_CALL(48)
tfvk_tensor tfvk_transpose(tfvk_rec *rec, tfvk_tensor x, int32_t first, int32_t second);

// The axis stays, with a size of 1.
TFVK_CALL(49) tfvk_tensor tfvk_sum(tfvk_rec *rec, tfvk_tensor x, int32_t axis);

// [..., m, k] times [..., k, n], for matrices that each token has of its own, with m and k small.
// Since ABI 3.
TFVK_CALL(50) tfvk_tensor tfvk_matmul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);

// ---- Elementwise --------------------------------------------------------------------------------
// Operands broadcast as NumPy's do, and these fuse into the kernel that makes them. All but the
// first three are since ABI 2.

TFVK_CALL(11) tfvk_tensor tfvk_add(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);

TFVK_CALL(12) tfvk_tensor tfvk_mul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);

TFVK_CALL(13) tfvk_tensor tfvk_scale(tfvk_rec *rec, tfvk_tensor x, double factor);

// A tensor of fixed values, row by row.
TFVK_CALL(23) tfvk_tensor tfvk_constants(tfvk_rec *rec, tfvk_shape shape, const double *values);

static inline tfvk_tensor tfvk_constant(tfvk_rec *rec, double value)
{
    const tfvk_shape one = {1, {1}};
    return tfvk_constants(rec, one, &value);
}

// These three take an operation by its name. The macros below are the usual way to call them.
static inline tfvk_tensor tfvk_map1(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    const tfvk_tensor none = {0};
    return tfvk_map_(rec, name, x, none, none);
}

static inline tfvk_tensor tfvk_map2(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b)
{
    const tfvk_tensor none = {0};
    return tfvk_map_(rec, name, a, b, none);
}

static inline tfvk_tensor tfvk_map3(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b,
                                    tfvk_tensor c)
{
    return tfvk_map_(rec, name, a, b, c);
}

#define tfvk_sub(rec, a, b) tfvk_map2(rec, "sub", a, b)
#define tfvk_div(rec, a, b) tfvk_map2(rec, "div", a, b)
#define tfvk_pow(rec, a, b) tfvk_map2(rec, "pow", a, b)
#define tfvk_min(rec, a, b) tfvk_map2(rec, "min", a, b)
#define tfvk_max(rec, a, b) tfvk_map2(rec, "max", a, b)
#define tfvk_exp(rec, x) tfvk_map1(rec, "exp", x)
#define tfvk_log(rec, x) tfvk_map1(rec, "log", x)
#define tfvk_sqrt(rec, x) tfvk_map1(rec, "sqrt", x)
#define tfvk_rsqrt(rec, x) tfvk_map1(rec, "rsqrt", x)
#define tfvk_abs(rec, x) tfvk_map1(rec, "abs", x)
#define tfvk_floor(rec, x) tfvk_map1(rec, "floor", x)
#define tfvk_sin(rec, x) tfvk_map1(rec, "sin", x)
#define tfvk_cos(rec, x) tfvk_map1(rec, "cos", x)
#define tfvk_tanh(rec, x) tfvk_map1(rec, "tanh", x)
#define tfvk_sigmoid(rec, x) tfvk_map1(rec, "sigmoid", x)
#define tfvk_silu(rec, x) tfvk_map1(rec, "silu", x)
#define tfvk_softplus(rec, x) tfvk_map1(rec, "softplus", x)
#define tfvk_clamp(rec, x, low, high)                                                              \
    tfvk_min(rec, tfvk_max(rec, x, tfvk_constant(rec, low)), tfvk_constant(rec, high))

// A comparison gives 1 or 0. Selecting gives a where the condition is not 0, and b elsewhere.
#define tfvk_less(rec, a, b) tfvk_map2(rec, "less", a, b)
#define tfvk_less_equal(rec, a, b) tfvk_map2(rec, "less_equal", a, b)
#define tfvk_equal(rec, a, b) tfvk_map2(rec, "equal", a, b)
#define tfvk_greater(rec, a, b) tfvk_less(rec, b, a)
#define tfvk_greater_equal(rec, a, b) tfvk_less_equal(rec, b, a)
#define tfvk_select(rec, condition, a, b) tfvk_map3(rec, "select", condition, a, b)

// Exact arithmetic on ids, and on other whole numbers up to 2^24. A remainder is never negative.
// The hash of two numbers is below the modulus, and never changes. Since ABI 3.
#define tfvk_mod(rec, a, modulus) tfvk_map2(rec, "mod", a, modulus)
#define tfvk_floor_div(rec, a, b) tfvk_map2(rec, "floor_div", a, b)
#define tfvk_xor(rec, a, b) tfvk_map2(rec, "xor", a, b)
#define tfvk_mul_mod(rec, a, b, modulus) tfvk_map3(rec, "mul_mod", a, b, modulus)
#define tfvk_hash(rec, a, b, modulus) tfvk_map3(rec, "hash", a, b, modulus)

// The same values, through which no gradient passes.
#define tfvk_stop_gradient(rec, x) tfvk_map1(rec, "stop_gradient", x)

// ---- Over channels, since ABI 2 -----------------------------------------------------------------

// These two give [..., 1].
TFVK_CALL(25) tfvk_tensor tfvk_channel_sum(tfvk_rec *rec, tfvk_tensor x);

TFVK_CALL(26) tfvk_tensor tfvk_channel_mean(tfvk_rec *rec, tfvk_tensor x);

TFVK_CALL(27) tfvk_tensor tfvk_softmax(tfvk_rec *rec, tfvk_tensor x);

// The k largest channels, the largest first, and where they are. Of equal ones the first wins.
// An index is a whole number in a tensor like any other. `indices` may be NULL.
TFVK_CALL(28)
tfvk_tensor tfvk_top_k(tfvk_rec *rec, tfvk_tensor x, uint32_t k, tfvk_tensor *indices);

// [..., 1]
static inline tfvk_tensor tfvk_channel_max(tfvk_rec *rec, tfvk_tensor x)
{
    return tfvk_top_k(rec, x, 1, NULL);
}

// y[..., i] = x[..., indices[..., i]], or 0 for an index outside x.
TFVK_CALL(29) tfvk_tensor tfvk_gather(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor indices);

// Adds each value to a row of zeros, at its index. The values broadcast to the indices.
TFVK_CALL(30)
tfvk_tensor tfvk_scatter(tfvk_rec *rec, tfvk_tensor values, tfvk_tensor indices, uint32_t channels);

// ---- Over tokens, since ABI 2 -------------------------------------------------------------------
// These take [batch, length, channels], as the layer's input has them. Padding never reaches a
// token, and in decoding each keeps what it needs of the tokens before.

// These two give [batch, length, 1]. Positions count from 0.
TFVK_CALL(33) tfvk_tensor tfvk_positions(tfvk_rec *rec);

TFVK_CALL(34) tfvk_tensor tfvk_token_ids(tfvk_rec *rec);

// The rows of a table [entries, channels] that ids [..., 1] name, or the nearest that there are.
TFVK_CALL(35) tfvk_tensor tfvk_lookup(tfvk_rec *rec, tfvk_tensor table, tfvk_tensor ids);

// y[t] = x[t - by], or 0 outside the sequence. `by` may be negative where tokens see both ways.
TFVK_CALL(36) tfvk_tensor tfvk_shift(tfvk_rec *rec, tfvk_tensor x, int32_t by);

// y[t] = the sum over j of filter[j] * x[t - j], with a filter of [taps, channels].
TFVK_CALL(37) tfvk_tensor tfvk_convolve(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor filter);

// h[t] = a[t] * h[t - 1] + b[t], from h = 0. `a` broadcasts to `b`.
TFVK_CALL(38) tfvk_tensor tfvk_scan(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);

// y[t] = x[0] + ... + x[t].
static inline tfvk_tensor tfvk_running_sum(tfvk_rec *rec, tfvk_tensor x)
{
    const tfvk_tensor none = {0};
    return tfvk_scan(rec, none, x);
}

// y[t] is the mean of x over the tokens that t sees: those up to t, or in an encoder all but the
// padding. Since ABI 3.
TFVK_CALL(47) tfvk_tensor tfvk_running_mean(tfvk_rec *rec, tfvk_tensor x);

// The recurrence with a matrix state that `desc` explains. The result is shaped like v. Since
// ABI 3.
TFVK_CALL(51) tfvk_tensor tfvk_recurrence(tfvk_rec *rec, const tfvk_recurrence_desc *desc);

// [batch, length, heads, blocks]: the weights that attention with `pool` gives each block, for
// choosing among them. It needs no v, and has no gradient. Since ABI 3.
TFVK_CALL(52) tfvk_tensor tfvk_block_weights(tfvk_rec *rec, const tfvk_attention_desc *desc);

// [batch, length, 1]: how many documents have ended before each token, for attention's `segments`.
// A document ends with the tokenizer's end token. Since ABI 3.
TFVK_CALL(53) tfvk_tensor tfvk_documents(tfvk_rec *rec);

// [channels]: the mean over all of the batch's tokens. That mixes rows, so it is for losses.
TFVK_CALL(39) tfvk_tensor tfvk_token_mean(tfvk_rec *rec, tfvk_tensor x);

// ---- Across layers, since ABI 2 -----------------------------------------------------------------

// From here on, the parameters that this layer declares are those of an earlier layer, which must
// have the same names and shapes. The layer's own index ends that.
TFVK_CALL(40) void tfvk_share(tfvk_rec *rec, uint32_t layer);

// Hands x on to later layers, and returns it.
TFVK_CALL(41) tfvk_tensor tfvk_keep(tfvk_rec *rec, const char *name, tfvk_tensor x);

// What that layer kept under the name.
TFVK_CALL(42) tfvk_tensor tfvk_recall(tfvk_rec *rec, const char *name, uint32_t layer);

// Adds to the loss that training minimizes, and returns x. It is one number, or one for each token,
// whose mean is taken. Logs show it apart, as aux_loss, and scores leave it out.
TFVK_CALL(43) tfvk_tensor tfvk_add_loss(tfvk_rec *rec, tfvk_tensor x);

// ---- For further losses, since ABI 3 ------------------------------------------------------------

// The model's own tables, [vocab, d_model]. Where they are tied, they are one.
TFVK_CALL(54) tfvk_tensor tfvk_embedding_table(tfvk_rec *rec);
TFVK_CALL(55) tfvk_tensor tfvk_head_weight(tfvk_rec *rec);

// [batch, length, 1]: the target of the token that is `ahead` further on, or -1 where there is
// none. What is made from it may go only into a loss.
TFVK_CALL(56) tfvk_tensor tfvk_targets(tfvk_rec *rec, uint32_t ahead);

// [1]: the mean cross-entropy of the logits x W^T, over the targets that are not negative. The
// logits are never all in memory.
TFVK_CALL(57)
tfvk_tensor tfvk_cross_entropy(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight,
                               tfvk_tensor targets);

// [1]: the steps that the model has been trained for. Its checkpoints then keep that number.
TFVK_CALL(58) tfvk_tensor tfvk_step(tfvk_rec *rec);

// ---- For standard.h, in a block that is grafted into a model, since ABI 3 -----------------------

enum { TFVK_PART_ATTENTION, TFVK_PART_CROSS_ATTENTION, TFVK_PART_FFN, TFVK_PART_ALL };

// The model's own block is told which part to record, and the grafted one the model's layout.
TFVK_CALL(61) uint32_t tfvk_wanted_part_(tfvk_rec *rec, uint32_t *layout);
// The model's own part, or the null tensor if there is no such model.
TFVK_CALL(62)
tfvk_tensor tfvk_base_part_(tfvk_rec *rec, const tfvk_layer *layer, uint32_t part, tfvk_tensor x,
                            tfvk_attend attend, tfvk_part activate);

// ---- Routed experts, since ABI 2 ----------------------------------------------------------------

// Sends each token of x to the experts that `chosen` [..., k] names. The result is [tokens * k,
// channels], in an order of tfvk's. On those rows, tfvk_dense gives each expert its own parameters,
// and tfvk_linear takes a weight [experts, out, in] and a bias [experts, out].
TFVK_CALL(44)
tfvk_tensor tfvk_route(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor chosen, tfvk_tensor gates,
                       uint32_t experts);

// Ends that: sums each token's rows, times their `gates`, which are shaped like `chosen`.
TFVK_CALL(45) tfvk_tensor tfvk_combine(tfvk_rec *rec, tfvk_tensor rows);

// ---- Custom operations --------------------------------------------------------------------------

// Records a custom operation on up to TFVK_MAX_OPERANDS inputs.
TFVK_CALL(18)
tfvk_tensor tfvk_apply(tfvk_rec *rec, const tfvk_operation *operation, const tfvk_tensor *inputs,
                       uint32_t count);

// Inside the forward of an operation that mixes tokens: x [batch, length, channels] with the tokens
// that came before it. In decoding that is [batch, capacity, channels], in which the new tokens
// start at the kernel's tfvk_position(); at any other time it is x. If such an operation asks for
// no history and no state, decoding runs the whole prefix again for each token.
TFVK_CALL(20) tfvk_tensor tfvk_history(tfvk_rec *rec, tfvk_tensor x);

// In place of a history: a state of fixed shape, [batch, ...]. It is zeros, except in decoding,
// where it is what tfvk_set_state was given in the step before. A kernel must leave the tokens from
// tfvk_length() on out of it. Since ABI 3.
TFVK_CALL(59) tfvk_tensor tfvk_state(tfvk_rec *rec, tfvk_shape shape);

// Gives the operation's latest state its next value, and returns that.
TFVK_CALL(60) tfvk_tensor tfvk_set_state(tfvk_rec *rec, tfvk_tensor next);

// Inside a custom operation: runs a kernel, and puts its results in `outputs`.
TFVK_CALL(19)
void tfvk_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *desc, tfvk_tensor *outputs);

#include "host.h"

#endif
