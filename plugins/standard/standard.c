// The baseline. Its mathematics is in the header, for other blocks to start from.
#include "families.h"

#include <tfvk/standard.h>

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    (void)x;
    const tfvk_settings *s = layer->settings;
    if (tfvk_option(rec, "scale_by_layer") != 0)
        heads->scale = (s->attn_scale ? 1 / sqrt(s->d_head) : 1) / (layer->index + 1);
    if (tfvk_option(rec, "documents") != 0)
        heads->segments = tfvk_documents(rec);
    return tfvk_attention(rec, heads);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    tfvk_layer own = *layer;
    own.output_std = tfvk_option(rec, "shrink_outputs") == 0 ? 0 : TFVK_INIT_STD;
    return tfvk_standard_layer(rec, &own,
                               (tfvk_parts){.layout = (uint32_t)tfvk_option(rec, "layout"),
                                            .attend = attend,
                                            .kv_heads = (uint32_t)tfvk_option(rec, "kv_heads")});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "layout", .type = TFVK_OPTION_CHOICE, .choices = "pre|post|parallel",
                .default_value = "pre",
                .help = "norms before each part (GPT-2), after it (BERT), or one for both (GPT-J)"),
    TFVK_OPTION(.name = "scale_by_layer", .type = TFVK_OPTION_CHOICE, .choices = "false|true",
                .help = "also divide scores by the layer's number, as some GPT-2s do"),
    TFVK_OPTION(.name = "kv_heads", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1 << 22,
                .help = "heads of keys and values (as many as of queries)"),
    TFVK_OPTION(.name = "documents", .type = TFVK_OPTION_CHOICE, .choices = "false|true",
                .help = "a token sees only its own document"),
    TFVK_OPTION(.name = "shrink_outputs", .type = TFVK_OPTION_CHOICE, .choices = "true|false",
                .help = "the output matrices start smaller by sqrt(2 * layers), as GPT-2's do"),
};

static const tfvk_family *const families[] = {&gpt2_family, &bert_family, &bert_classifier_family,
                                              NULL};

TFVK_EXPORT_BLOCK(.name = "standard", .help = "attention and an FFN, each with a norm and a skip",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record, .families = families);
