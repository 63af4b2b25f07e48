// Each token attends to a window of the latest ones (Beltagy et al., "Longformer", 2020). Attention
// that is not needed can go to a sink: a learned score for each head (OpenAI, "gpt-oss", 2025), and
// if asked for, the first tokens (Xiao et al., "Efficient Streaming Language Models", 2023).
#include <tfvk/standard.h>

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    (void)x;
    heads->window = (uint32_t)tfvk_option(rec, "window");
    heads->sink_tokens = (uint32_t)tfvk_option(rec, "sink_tokens");
    heads->sinks = tfvk_param(
        rec, TFVK_PARAM(.name = "attn.sinks", .shape = TFVK_SHAPE(layer->settings->heads)));
    return tfvk_attention(rec, heads);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "window", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1 << 20,
                .default_value = "32", .help = "the tokens that each sees, itself included"),
    TFVK_OPTION(.name = "sink_tokens", .type = TFVK_OPTION_INTEGER, .min = 0, .max = 1024,
                .default_value = "0", .help = "the first tokens, which all see too"),
};

TFVK_EXPORT_BLOCK(.name = "sliding-window", .help = "attention over the latest tokens, with sinks",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
