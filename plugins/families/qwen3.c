// Yang et al., "Qwen3 Technical Report" (2025): Llama's layer, with each query and key normed.
#include "qwen.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const bool bias = is_on(rec, "attention_bias");
    return grouped_attention(rec, layer, x,
                             (attention_style){.qkv_bias = bias,
                                               .out_bias = bias,
                                               .norms_heads = true,
                                               .window = qwen_window(rec, layer)});
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("10000"),
    BIAS_OPTION,
    QWEN_WINDOW_OPTIONS,
};

static const tfvk_key keys[] = {
    SIZE_KEYS("151936", "32768", "4096", "32", "32", "32", "128", "22016", "1e-6"),
    LLAMA_KEYS,
    SAME_KEY("attention_bias"),
    QWEN_WINDOW_KEYS,
    {0},
};

static const tfvk_module modules[] = {LLAMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "qwen3", .architectures = "Qwen3ForCausalLM|Qwen3Model");

EXPORT_FAMILY(.name = "qwen3", .help = "Qwen3: Llama's layer with normed queries and keys",
              .defaults = LLAMA_DEFAULTS, .embedded = spare_padding);
