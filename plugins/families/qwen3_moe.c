// Yang et al., "Qwen3 Technical Report" (2025): Qwen3's layer, whose FFN is routed.
#include "routed.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const bool bias = is_on(rec, "attention_bias");
    const uint32_t window = is_on(rec, "use_sliding_window") ? count_of(rec, "sliding_window") : 0;
    return grouped_attention(
        rec, layer, x,
        (attention_style){
            .qkv_bias = bias, .out_bias = bias, .norms_heads = true, .window = window});
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    enum { UNSET, SPARSE, DENSE };
    const bool is_routed = count_of(rec, "mlp_only_layers") != DENSE &&
                           (layer->index + 1) % count_of(rec, "decoder_sparse_step") == 0;
    const uint32_t given = count_of(rec, "expert_width"),
                   width = given ? given : layer->settings->d_ff;
    return routed_ffn(rec, layer, x, is_routed ? width : 0, is_on(rec, "norm_topk_prob"));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention, .ffn = ffn});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("10000"),
    BIAS_OPTION,
    SWITCH_OPTION("use_sliding_window", .help = "let all layers slide"),
    COUNT_OPTION("sliding_window", .default_value = "4096",
                 .help = "the tokens that they then see"),
    EXPERT_OPTIONS,
    COUNT_OPTION("expert_width", .min = 1, .help = "the channels in an expert (d_ff)"),
    SWITCH_OPTION("norm_topk_prob", .help = "make each token's gates sum to 1"),
    COUNT_OPTION("decoder_sparse_step", .min = 1, .default_value = "1",
                 .help = "only every so many layers are routed"),
    TFVK_OPTION(.name = "mlp_only_layers", .type = TFVK_OPTION_PATTERN, .choices = "sparse|dense",
                .help = "which layers are dense all the same"),
};

static const tfvk_key keys[] = {
    SIZE_KEYS("151936", "32768", "2048", "24", "32", "4", NULL, "6144", "1e-6"),
    LLAMA_KEYS,
    SAME_KEY("attention_bias"),
    SAME_KEY("use_sliding_window"),
    TFVK_KEY(.theirs = "sliding_window", .ours = "sliding_window", .if_null = "0"),
    EXPERT_KEYS("num_experts|num_local_experts", "128", "8"),
    TFVK_KEY(.theirs = "moe_intermediate_size", .ours = "expert_width", .usual = "768",
             .if_unset = "d_ff"),
    SAME_KEY("norm_topk_prob"),
    SAME_KEY("decoder_sparse_step"),
    TFVK_KEY(.theirs = "mlp_only_layers", .ours = "mlp_only_layers", .flags = TFVK_KEY_LAYER_LIST),
    {0},
};

static const tfvk_module modules[] = {
    LLAMA_MODULES,
    TFVK_MODULE(.ours = "layers.#.ffn.experts.up",
                .theirs = {LAYER "mlp.experts.*.gate_proj", LAYER "mlp.experts.*.up_proj"}),
    TFVK_MODULE(.ours = "layers.#.ffn.experts.down", .theirs = {LAYER "mlp.experts.*.down_proj"}),
    FUSED_EXPERT_MODULES,
    {0},
};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "qwen3_moe", .architectures = "Qwen3MoeForCausalLM|Qwen3MoeModel",
                   .harmless_keys = "max_window_layers");

EXPORT_FAMILY(.name = "qwen3_moe", .help = "Qwen3's layer with routed experts",
              .defaults = LLAMA_DEFAULTS, .embedded = spare_padding);
