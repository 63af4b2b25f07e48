// A transformer layer. Write its forward pass; tfvk derives the rest. <tfvk/plugin.h> has the
// calls.
#include <tfvk/plugin.h>

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x, double std)
{
    const uint32_t width = s->heads * s->d_head;
    const tfvk_tensor q = tfvk_dense(rec, "attn.q", x, width, std);
    const tfvk_tensor k = tfvk_dense(rec, "attn.k", x, width, std);
    const tfvk_tensor v = tfvk_dense(rec, "attn.v", x, width, std);
    const tfvk_tensor heads = tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v));
    return tfvk_dropout(rec, tfvk_dense(rec, "attn.out", heads, s->d_model, std));
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x, double std)
{
    const uint32_t width = tfvk_activation_inputs(s->activation, s->d_ff);
    const tfvk_tensor up = tfvk_dense(rec, "ffn.up", x, width, std);
    const tfvk_tensor hidden = tfvk_activate(rec, up, s->activation);
    return tfvk_dropout(rec, tfvk_dense(rec, "ffn.down", hidden, s->d_model, std));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const tfvk_settings *s = layer->settings;
    const double std = tfvk_option(rec, "init_std");
    tfvk_tensor x = layer->input;
    x = tfvk_add(rec, x, attention(rec, s, tfvk_norm(rec, "norm1", x), std));
    x = tfvk_add(rec, x, ffn(rec, s, tfvk_norm(rec, "norm2", x), std));
    return x;
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "init_std", .type = TFVK_OPTION_NUMBER, .min = 0, .max = 1,
                .default_value = "0.02", .help = "the deviation of the initial weights"),
};

TFVK_EXPORT_BLOCK(.name = "@NAME@", .help = "attention and an FFN, to be changed",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
