// An FFN of routed experts, as Mixtral and Qwen3 have it.
#pragma once

#include "decoder.h"

// Every layer's FFN goes through this, so that the last can add the balancing loss. With a `width`
// of 0 it is not routed. With `normalizes`, each token's gates sum to 1.
tfvk_tensor routed_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x, uint32_t width,
                       bool normalizes);

#define EXPERT_OPTIONS                                                                             \
    COUNT_OPTION("experts", .min = 1, .default_value = "8", .help = "the FFNs in a layer"),        \
        COUNT_OPTION("top_k", .min = 1, .default_value = "2",                                      \
                     .help = "how many of them each token uses"),                                  \
        SWITCH_OPTION("balances", .default_value = "true",                                         \
                      .help = "add the balancing loss in training"),                               \
        NUMBER_OPTION("balance", .default_value = "0.001", .help = "its weight")

#define EXPERT_KEYS(names, experts, top_k)                                                         \
    TFVK_KEY(.theirs = (names), .ours = "experts", .usual = (experts)),                            \
        TFVK_KEY(.theirs = "num_experts_per_tok", .ours = "top_k", .usual = (top_k)),              \
        TFVK_KEY(.theirs = "output_router_logits", .ours = "balances", .usual = "false"),          \
        TFVK_KEY(.theirs = "router_aux_loss_coef", .ours = "balance")

// As transformers 5 holds them in memory, and saves them if it is asked to.
#define FUSED_EXPERT_MODULES                                                                       \
    TFVK_MODULE(.ours = "layers.#.ffn.router", .theirs = {LAYER "mlp.gate"}),                      \
        TFVK_MODULE(.ours = "layers.#.ffn.experts.up",                                             \
                    .theirs = {LAYER "mlp.experts.gate_up_proj"}),                                 \
        TFVK_MODULE(.ours = "layers.#.ffn.experts.down",                                           \
                    .theirs = {LAYER "mlp.experts.down_proj"})
