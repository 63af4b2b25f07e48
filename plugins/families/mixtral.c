// Jiang et al., "Mixtral of Experts" (2024): Mistral's layer, whose FFN is routed.
#include "routed.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return grouped_attention(rec, layer, x,
                             (attention_style){.window = count_of(rec, "sliding_window")});
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return routed_ffn(rec, layer, x, layer->settings->d_ff, true);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention, .ffn = ffn});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("1e6"),
    COUNT_OPTION("sliding_window", .help = "the tokens that a layer sees (all)"),
    EXPERT_OPTIONS,
};

static const tfvk_key keys[] = {
    SIZE_KEYS("32000", "131072", "4096", "32", "32", "8", NULL, "14336", "1e-5"),
    LLAMA_KEYS,
    SAME_KEY("sliding_window"),
    EXPERT_KEYS("num_local_experts|num_experts", "8", "2"),
    TFVK_KEY(.theirs = "router_jitter_noise", .flags = TFVK_KEY_TRAINING),
    {0},
};

static const tfvk_module modules[] = {
    LLAMA_MODULES,
    TFVK_MODULE(.ours = "layers.#.ffn.router", .theirs = {LAYER "block_sparse_moe.gate"}),
    TFVK_MODULE(.ours = "layers.#.ffn.experts.up",
                .theirs = {LAYER "block_sparse_moe.experts.*.w1",
                           LAYER "block_sparse_moe.experts.*.w3"}),
    TFVK_MODULE(.ours = "layers.#.ffn.experts.down",
                .theirs = {LAYER "block_sparse_moe.experts.*.w2"}),
    FUSED_EXPERT_MODULES,
    {0},
};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "mixtral", .architectures = "MixtralForCausalLM|MixtralModel");

EXPORT_FAMILY(.name = "mixtral", .help = "Mixtral: Mistral's layer with routed experts",
              .defaults = LLAMA_DEFAULTS ",norm_eps=1e-5", .embedded = spare_padding);
