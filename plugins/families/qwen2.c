// Yang et al., "Qwen2 Technical Report" (2024): Llama's layer, with biases in q, k and v.
#include "qwen.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return grouped_attention(
        rec, layer, x, (attention_style){.qkv_bias = true, .window = qwen_window(rec, layer)});
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("10000"),
    QWEN_WINDOW_OPTIONS,
};

static const tfvk_key keys[] = {
    SIZE_KEYS("151936", "32768", "4096", "32", "32", "32", NULL, "22016", "1e-6"),
    LLAMA_KEYS,
    QWEN_WINDOW_KEYS,
    TFVK_KEY(.theirs = "use_mrope", .values = "false"),
    {0},
};

static const tfvk_module modules[] = {LLAMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "qwen2", .architectures = "Qwen2ForCausalLM|Qwen2Model",
                   .forced_tokenizer = "Qwen2Tokenizer");

EXPORT_FAMILY(.name = "qwen2", .help = "Qwen2 and 2.5: Llama's layer with biases in q, k and v",
              .defaults = LLAMA_DEFAULTS, .embedded = spare_padding);
