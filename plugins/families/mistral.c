// Jiang et al., "Mistral 7B" (2023): Llama's layer, in which a token sees only a window.
#include "decoder.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return grouped_attention(rec, layer, x, (attention_style){.window = layer_window(rec, true)});
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("10000"),
    WINDOW_OPTIONS,
};

static const tfvk_key keys[] = {
    SIZE_KEYS("32000", "131072", "4096", "32", "32", "8", NULL, "14336", "1e-6"),
    LLAMA_KEYS,
    WINDOW_KEYS("4096"),
    {0},
};

static const tfvk_module modules[] = {LLAMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "mistral", .architectures = "MistralForCausalLM|MistralModel");

EXPORT_FAMILY(.name = "mistral", .help = "Mistral: Llama's layer with a sliding window",
              .defaults = LLAMA_DEFAULTS, .embedded = spare_padding);
