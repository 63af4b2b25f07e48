// The parts that today's decoders share: Llama's layer, with what later families added to it.
// Options are named as transformers names its keys, so a config reads the same in both.
#pragma once

#include "rope.h"

#include <tfvk/standard.h>

typedef struct attention_style {
    bool qkv_bias, out_bias;
    bool norms_heads; // Of the queries and the keys.
    uint32_t window;
    double scale, soft_cap;
    bool no_rope;
    double rope_share;      // Of each head; 0 for all of it.
    double local_rope_base; // In place of the options' rotary positions; or 0.
} attention_style;

// The options that these read are in DECODER_OPTIONS.
tfvk_tensor grouped_attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                              attention_style style);
// Its middle: the heads' norms, rotary positions and attention.
tfvk_tensor attend_in_style(tfvk_rec *rec, const tfvk_settings *s, tfvk_attention_desc heads,
                            attention_style style);
uint32_t kv_heads_of(tfvk_rec *rec, const tfvk_settings *s);
// As tfvk_dense and tfvk_standard_output, with a bias where the family has one.
tfvk_tensor dense(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels, double std,
                  bool has_bias);
tfvk_tensor output(tfvk_rec *rec, const tfvk_layer *layer, const char *name, tfvk_tensor x,
                   bool has_bias);
tfvk_tensor gated_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x, bool bias);

// For the hook `embedded`. As in PyTorch, looking the padding token up does not train it.
tfvk_tensor spare_padding(tfvk_rec *rec, const tfvk_layer *layer);

// Whether this layer takes a pattern's second choice, or `otherwise` where the pattern is unset.
bool takes_second(tfvk_rec *rec, const char *pattern, bool otherwise);
// By `layer_types`. A layer that does not slide has no window.
uint32_t layer_window(tfvk_rec *rec, bool otherwise);

static inline bool is_on(tfvk_rec *rec, const char *option)
{
    return tfvk_option(rec, option) != 0;
}

static inline uint32_t count_of(tfvk_rec *rec, const char *option)
{
    return (uint32_t)tfvk_option(rec, option);
}

// ---- Options -----------------------------------------------------------------------------------

#define DECODER_DEFAULTS "norm=rms,positions=rope,bias=false,"
#define LLAMA_DEFAULTS DECODER_DEFAULTS "activation=swiglu,tie_embeddings=false,norm_eps=1e-6"

#define SWITCH_OPTION(key, ...)                                                                    \
    TFVK_OPTION(.name = (key), .type = TFVK_OPTION_CHOICE, .choices = "false|true", __VA_ARGS__)
#define COUNT_OPTION(key, ...)                                                                     \
    TFVK_OPTION(.name = (key), .type = TFVK_OPTION_INTEGER, .max = 1 << 22, __VA_ARGS__)

#define DECODER_OPTIONS(rope_theta)                                                                \
    COUNT_OPTION("kv_heads", .min = 1,                                                             \
                 .help = "heads of keys and values (as many as of queries)"),                      \
        COUNT_OPTION("pad_token_id", .min = -1, .default_value = "-1",                             \
                     .help = "a token whose embedding does not learn; -1 for none"),               \
        ROPE_OPTIONS(rope_theta)

#define BIAS_OPTION SWITCH_OPTION("attention_bias", .help = "biases in attention's linear layers")

#define WINDOW_OPTIONS                                                                             \
    COUNT_OPTION("sliding_window", .default_value = "4096",                                        \
                 .help = "the tokens that a sliding layer sees; 0 for all"),                       \
        TFVK_OPTION(.name = "layer_types", .type = TFVK_OPTION_PATTERN,                            \
                    .choices = "full_attention|sliding_attention",                                 \
                    .help =                                                                        \
                        "which layers are full and which slide, in place of the family's rule")

// ---- Keys --------------------------------------------------------------------------------------

#define SHAPE_KEYS(vocab, context, d_model, layers, heads, kv_heads, d_head)                       \
    TFVK_KEY(.theirs = "vocab_size", .ours = "vocab", .usual = (vocab)),                           \
        TFVK_KEY(.theirs = "max_position_embeddings", .ours = "context", .usual = (context)),      \
        TFVK_KEY(.theirs = "hidden_size", .ours = "d_model", .usual = (d_model)),                  \
        TFVK_KEY(.theirs = "num_hidden_layers", .ours = "layers", .usual = (layers)),              \
        TFVK_KEY(.theirs = "num_attention_heads", .ours = "heads", .usual = (heads)),              \
        TFVK_KEY(.theirs = "num_key_value_heads", .ours = "kv_heads", .usual = (kv_heads),         \
                 .if_unset = "heads"),                                                             \
        TFVK_KEY(.theirs = "head_dim", .ours = "d_head", .usual = (d_head), .if_null = "")
#define SIZE_KEYS(vocab, context, d_model, layers, heads, kv_heads, d_head, d_ff, eps)             \
    SHAPE_KEYS(vocab, context, d_model, layers, heads, kv_heads, d_head),                          \
        TFVK_KEY(.theirs = "intermediate_size", .ours = "d_ff", .usual = (d_ff)),                  \
        TFVK_KEY(.theirs = "rms_norm_eps", .ours = "norm_eps", .usual = (eps)),                    \
        TFVK_KEY(.theirs = "tie_word_embeddings", .ours = "tie_embeddings"),                       \
        TFVK_KEY(.theirs = "attention_dropout", .flags = TFVK_KEY_TRAINING)

#define GATED_ACTIVATIONS                                                                          \
    "silu=swiglu|swish=swiglu|gelu=geglu|gelu_pytorch_tanh=geglu-tanh|gelu_new=geglu-tanh"

#define PADDING_KEY(id)                                                                            \
    TFVK_KEY(.theirs = "pad_token_id", .ours = "pad_token_id", .usual = (id), .if_null = "-1")
#define LLAMA_KEYS                                                                                 \
    TFVK_KEY(.theirs = "hidden_act", .ours = "activation", .values = GATED_ACTIVATIONS),           \
        PADDING_KEY(NULL), ROPE_KEYS("rope_parameters", "|" ORIGINAL_CONTEXT)

#define SAME_KEY(name) TFVK_KEY(.theirs = (name), .ours = (name))

#define WINDOW_KEYS(window)                                                                        \
    TFVK_KEY(.theirs = "sliding_window", .ours = "sliding_window", .usual = (window),              \
             .if_null = "0"),                                                                      \
        SAME_KEY("layer_types")

// ---- Tensors -----------------------------------------------------------------------------------

#define LAYER "model.layers.#."

#define MODULE(our_name, ...) TFVK_MODULE(.ours = "layers.#." our_name, .theirs = {__VA_ARGS__})
#define FLAGGED_MODULE(our_name, their_name, its_flags)                                            \
    TFVK_MODULE(.ours = (our_name), .theirs = {their_name}, .flags = (its_flags))

// `offset` is TFVK_LESS_ONE where their norms multiply by 1 + weight.
#define DECODER_MODULES(offset)                                                                    \
    TFVK_MODULE(.ours = "embed.tokens", .theirs = {"model.embed_tokens"}),                         \
        FLAGGED_MODULE("layers.#.norm1", LAYER "input_layernorm", offset),                         \
        TFVK_MODULE(.ours = "layers.#.attn.qkv", .shares = {"heads", "kv_heads", "kv_heads"},      \
                    .theirs = {LAYER "self_attn.q_proj", LAYER "self_attn.k_proj",                 \
                               LAYER "self_attn.v_proj"}),                                         \
        FLAGGED_MODULE("layers.#.attn.q_norm", LAYER "self_attn.q_norm", offset),                  \
        FLAGGED_MODULE("layers.#.attn.k_norm", LAYER "self_attn.k_norm", offset),                  \
        TFVK_MODULE(.ours = "layers.#.attn.out", .theirs = {LAYER "self_attn.o_proj"}),            \
        TFVK_MODULE(.ours = "layers.#.ffn.up",                                                     \
                    .theirs = {LAYER "mlp.gate_proj", LAYER "mlp.up_proj"}),                       \
        TFVK_MODULE(.ours = "layers.#.ffn.down", .theirs = {LAYER "mlp.down_proj"}),               \
        FLAGGED_MODULE("final_norm", "model.norm", offset),                                        \
        TFVK_MODULE(.ours = "head", .theirs = {"lm_head"})

#define LLAMA_MODULES                                                                              \
    DECODER_MODULES(0), FLAGGED_MODULE("layers.#.norm2", LAYER "post_attention_layernorm", 0)

// For a family's tables, which are the arrays `keys` and `modules`.
#define DECODER_FAMILY(...)                                                                        \
    TFVK_FAMILY(.prefix = "model.", .keys = keys, .modules = modules,                              \
                .derived_tensors = "*.rotary_emb.inv_freq", __VA_ARGS__)

// For its block, from `options`, `record` and `family`.
#define EXPORT_FAMILY(...)                                                                         \
    static const tfvk_family *const families[] = {&family, NULL};                                  \
    TFVK_EXPORT_BLOCK(.options = options, .option_count = sizeof options / sizeof *options,        \
                      .record = record, .families = families, __VA_ARGS__)
