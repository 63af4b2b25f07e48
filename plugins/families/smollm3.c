// Bakouch et al., "SmolLM3" (2025): Llama's layer, with no rotary positions in every fourth.
#include "decoder.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const bool bias = is_on(rec, "attention_bias");
    const bool turns = takes_second(
        rec, "no_rope_layers", (layer->index + 1) % count_of(rec, "no_rope_layer_interval") != 0);
    return grouped_attention(
        rec, layer, x,
        (attention_style){.qkv_bias = bias,
                          .out_bias = bias,
                          .no_rope = !turns,
                          .window = layer_window(rec, !turns && is_on(rec, "use_sliding_window"))});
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
    DECODER_OPTIONS("2e6"),
    BIAS_OPTION,
    SWITCH_OPTION("mlp_bias", .help = "biases in the FFN"),
    WINDOW_OPTIONS,
    SWITCH_OPTION("use_sliding_window", .help = "the layers without rotary positions slide"),
    COUNT_OPTION("no_rope_layer_interval", .min = 1, .default_value = "4",
                 .help = "every so many layers, one has no rotary positions"),
    TFVK_OPTION(.name = "no_rope_layers", .type = TFVK_OPTION_PATTERN, .choices = "0|1",
                .help = "in place of that: 1 for each layer that has them"),
};

static const tfvk_key keys[] = {
    SIZE_KEYS("128256", "32768", "2048", "36", "16", "4", NULL, "11008", "1e-6"),
    TFVK_KEY(.theirs = "hidden_act", .ours = "activation", .values = GATED_ACTIVATIONS),
    PADDING_KEY("128004"),
    ROPE_KEYS("rope_parameters", "|" ORIGINAL_CONTEXT),
    WINDOW_KEYS("0"),
    SAME_KEY("attention_bias"),
    SAME_KEY("mlp_bias"),
    SAME_KEY("use_sliding_window"),
    SAME_KEY("no_rope_layer_interval"),
    SAME_KEY("no_rope_layers"),
    {0},
};

static const tfvk_module modules[] = {LLAMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "smollm3", .architectures = "SmolLM3ForCausalLM|SmolLM3Model",
                   .harmless_keys = "pretraining_tp|max_window_layers");

EXPORT_FAMILY(.name = "smollm3",
              .help = "SmolLM3: Llama's layer, with no rotary positions in every fourth",
              .defaults = DECODER_DEFAULTS "activation=swiglu,tie_embeddings=true,norm_eps=1e-6",
              .embedded = spare_padding);
