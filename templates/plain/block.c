// The standard layer, to be changed: as it stands, it gives the standard block's losses exactly.
// Write the forward pass, and tfvk derives the rest. <tfvk/calls.h> has the calls, and
// <tfvk/standard.h> the parts that can be replaced.
#include <tfvk/standard.h>

// What adds to the residual stream starts smaller, so that the stream does not grow with the depth.
static tfvk_tensor output(tfvk_rec *rec, const tfvk_settings *s, const char *name, tfvk_tensor x)
{
    const double std = tfvk_option(rec, "init_std") / sqrt(2 * s->layers);
    return tfvk_dropout(rec, tfvk_dense(rec, name, x, s->d_model, std));
}

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t width = s->heads * s->d_head;
    const tfvk_tensor qkv = tfvk_dense(rec, "attn.qkv", x, 3 * width, tfvk_option(rec, "init_std"));
    const tfvk_tensor q = tfvk_slice(rec, qkv, 0, width);
    const tfvk_tensor k = tfvk_slice(rec, qkv, width, width);
    const tfvk_tensor v = tfvk_slice(rec, qkv, 2 * width, width);
    return output(rec, s, "attn.out", tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v)));
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t width = tfvk_activation_inputs(s->activation, s->d_ff);
    const tfvk_tensor up = tfvk_dense(rec, "ffn.up", x, width, tfvk_option(rec, "init_std"));
    const tfvk_tensor hidden = tfvk_activate(rec, up, s->activation);
    return output(rec, s, "ffn.down", hidden);
}

// x += attention(norm(x)), and then x += ffn(norm(x)).
static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attention, .ffn = ffn});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "init_std", .type = TFVK_OPTION_NUMBER, .min = 0, .max = 1,
                .default_value = "0.02", .help = "the deviation of the initial weights"),
};

TFVK_EXPORT_BLOCK(.name = "@NAME@", .help = "attention and an FFN, to be changed",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
