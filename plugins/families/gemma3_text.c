// Gemma Team, "Gemma 3" (2025). Five layers in six slide, with rotary positions of their own.
#include "gemma.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const bool slides = takes_second(
        rec, "layer_types", (layer->index + 1) % count_of(rec, "sliding_window_pattern") != 0);
    return gemma_attention(
        rec, layer, x,
        (attention_style){.norms_heads = true,
                          .window = layer_window(rec, slides),
                          .local_rope_base =
                              slides ? tfvk_option(rec, "rope_local_base_freq") : 0});
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention, .ffn = gemma_ffn});
}

static const tfvk_option_desc options[] = {
    GEMMA_OPTIONS("1e6", "0"),
    COUNT_OPTION("sliding_window_pattern", .min = 1, .default_value = "6",
                 .help = "every so many layers, one is full"),
    NUMBER_OPTION("rope_local_base_freq", .min = 1, .default_value = "10000",
                  .help = "the rope_theta of the layers that slide"),
};

static const tfvk_key keys[] = {
    GEMMA_KEYS("262208", "131072"),
    ROPE_KEYS("rope_parameters.full_attention", ""),
    TFVK_KEY(.theirs = "rope_local_base_freq|rope_parameters.sliding_attention.rope_theta",
             .ours = "rope_local_base_freq"),
    TFVK_KEY(.theirs = "rope_parameters.sliding_attention.rope_type", .values = "default"),
    SAME_KEY("sliding_window_pattern"),
    TFVK_KEY(.theirs = "attn_logit_softcapping", .values = "null"),
    {0},
};

static const tfvk_module modules[] = {GEMMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "gemma3_text",
                   .architectures = "Gemma3ForCausalLM|Gemma3TextModel",
                   .harmless_keys = "_sliding_window_pattern");

EXPORT_FAMILY(.name = "gemma3_text",
              .help = "Gemma 3's text model: norms around each part, five layers in six sliding",
              GEMMA_HOOKS);
