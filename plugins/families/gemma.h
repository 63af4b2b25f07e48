// What Gemma 2 and 3 share: a norm after each part as well as before, scaled embeddings, and caps.
#pragma once

#include "decoder.h"

// The style needs only what differs between the two.
tfvk_tensor gemma_attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                            attention_style style);
tfvk_tensor gemma_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x);
tfvk_tensor gemma_embedded(tfvk_rec *rec, const tfvk_layer *layer);
tfvk_tensor gemma_logits(tfvk_rec *rec, const tfvk_layer *layer);

#define GEMMA_HOOKS                                                                                \
    .defaults = DECODER_DEFAULTS "activation=geglu-tanh,tie_embeddings=true,norm_eps=1e-6",        \
    .embedded = gemma_embedded, .logits = gemma_logits

#define GEMMA_OPTIONS(rope_theta, cap)                                                             \
    DECODER_OPTIONS(rope_theta), BIAS_OPTION, WINDOW_OPTIONS,                                      \
        COUNT_OPTION("query_pre_attn_scalar", .min = 1,                                            \
                     .help = "scores are divided by its root (d_head)"),                           \
        NUMBER_OPTION("final_logit_softcapping", .default_value = (cap),                           \
                      .help = "the most that a logit can be; 0 for no cap")

#define GEMMA_KEYS(vocab, context)                                                                 \
    SIZE_KEYS(vocab, context, "2304", "26", "8", "4", "256", "9216", "1e-6"),                      \
        TFVK_KEY(.theirs = "hidden_activation", .ours = "activation",                              \
                 .values = GATED_ACTIVATIONS),                                                     \
        PADDING_KEY("0"),                                                                          \
        TFVK_KEY(.theirs = "query_pre_attn_scalar", .ours = "query_pre_attn_scalar",               \
                 .usual = "256", .if_unset = "d_head"),                                            \
        TFVK_KEY(.theirs = "final_logit_softcapping", .ours = "final_logit_softcapping",           \
                 .if_null = "0"),                                                                  \
        TFVK_KEY(.theirs = "use_bidirectional_attention", .values = "false"),                      \
        SAME_KEY("attention_bias"), WINDOW_KEYS("4096")

#define GEMMA_MODULES                                                                              \
    DECODER_MODULES(TFVK_LESS_ONE),                                                                \
        FLAGGED_MODULE("layers.#.attn.norm", LAYER "post_attention_layernorm", TFVK_LESS_ONE),     \
        FLAGGED_MODULE("layers.#.norm2", LAYER "pre_feedforward_layernorm", TFVK_LESS_ONE),        \
        FLAGGED_MODULE("layers.#.ffn.norm", LAYER "post_feedforward_layernorm", TFVK_LESS_ONE)
