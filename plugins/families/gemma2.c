// Gemma Team, "Gemma 2" (2024). Every other layer slides, and scores are capped.
#include "gemma.h"

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return gemma_attention(
        rec, layer, x,
        (attention_style){.window = layer_window(rec, layer->index % 2 == 0),
                          .soft_cap = tfvk_option(rec, "attn_logit_softcapping")});
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention, .ffn = gemma_ffn});
}

static const tfvk_option_desc options[] = {
    GEMMA_OPTIONS("10000", "30"),
    NUMBER_OPTION("attn_logit_softcapping", .default_value = "50",
                  .help = "the most that a score can be; 0 for no cap"),
};

static const tfvk_key keys[] = {
    GEMMA_KEYS("256000", "8192"),
    ROPE_KEYS("rope_parameters", "|" ORIGINAL_CONTEXT),
    TFVK_KEY(.theirs = "attn_logit_softcapping", .ours = "attn_logit_softcapping", .if_null = "0"),
    {0},
};

static const tfvk_module modules[] = {GEMMA_MODULES, {0}};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "gemma2", .architectures = "Gemma2ForCausalLM|Gemma2Model",
                   .harmless_keys = "hidden_act|sliding_window_size");

EXPORT_FAMILY(.name = "gemma2",
              .help = "Gemma 2: norms around each part, capped scores, every other layer sliding",
              GEMMA_HOOKS);
