// Touvron et al., "LLaMA" (2023), with Llama 2's grouped keys and Llama 3's rotary scaling.
#include "decoder.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const bool bias = is_on(rec, "attention_bias");
    return grouped_attention(rec, layer, x, (attention_style){.qkv_bias = bias, .out_bias = bias});
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return gated_ffn(rec, layer, x, is_on(rec, "mlp_bias"));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention, .ffn = ffn});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("10000"),
    BIAS_OPTION,
    SWITCH_OPTION("mlp_bias", .help = "biases in the FFN"),
};

static const tfvk_key keys[] = {
    SIZE_KEYS("32000", "2048", "4096", "32", "32", NULL, NULL, "11008", "1e-6"),
    LLAMA_KEYS,
    SAME_KEY("attention_bias"),
    SAME_KEY("mlp_bias"),
    {0},
};

static const tfvk_module modules[] = {LLAMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "llama",
                   .architectures = "LlamaForCausalLM|LLaMAForCausalLM|LlamaModel",
                   .harmless_keys = "pretraining_tp|is_llama_config|max_sequence_length");

EXPORT_FAMILY(.name = "llama",
              .help = "Llama and SmolLM2: RMSNorm, rotary positions, SwiGLU, grouped keys",
              .defaults = LLAMA_DEFAULTS, .embedded = spare_padding);
