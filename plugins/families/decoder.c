#include "decoder.h"

#include <stdio.h>

enum { MAX_NAME = 64 };

tfvk_tensor dense(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels, double std,
                  bool has_bias)
{
    if (!has_bias)
        return tfvk_dense(rec, name, x, channels, std);
    char weight[MAX_NAME], bias[MAX_NAME];
    snprintf(weight, sizeof weight, "%s.weight", name);
    snprintf(bias, sizeof bias, "%s.bias", name);
    const tfvk_shape from = tfvk_shape_of(rec, x);
    const tfvk_tensor w =
        tfvk_param(rec, TFVK_PARAM(.name = weight, .shape = TFVK_SHAPE(channels, from.dims[2]),
                                   .init = {{.std = std}}));
    return tfvk_linear(rec, x, w,
                       tfvk_param(rec, TFVK_PARAM(.name = bias, .shape = TFVK_SHAPE(channels))));
}

tfvk_tensor output(tfvk_rec *rec, const tfvk_layer *layer, const char *name, tfvk_tensor x,
                   bool has_bias)
{
    const tfvk_settings *s = layer->settings;
    return tfvk_dropout(
        rec, dense(rec, name, x, s->d_model, TFVK_INIT_STD / sqrt(2 * s->layers), has_bias));
}

uint32_t kv_heads_of(tfvk_rec *rec, const tfvk_settings *s)
{
    const uint32_t kv_heads = count_of(rec, "kv_heads") ? count_of(rec, "kv_heads") : s->heads;
    if (s->heads % kv_heads)
        tfvk_fail(rec, "%u heads of keys and values do not divide %u heads", kv_heads, s->heads);
    return kv_heads;
}

tfvk_tensor attend_in_style(tfvk_rec *rec, const tfvk_settings *s, tfvk_attention_desc heads,
                            attention_style style)
{
    heads.struct_size = sizeof heads;
    heads.window = style.window;
    heads.scale = style.scale;
    heads.soft_cap = style.soft_cap;
    heads.no_rope = style.no_rope;
    if (style.norms_heads) {
        heads.q = tfvk_normalize(
            rec, heads.q, TFVK_NORM(.name = "attn.q_norm", .kind = s->norm, .heads = s->heads));
        heads.k = tfvk_normalize(
            rec, heads.k,
            TFVK_NORM(.name = "attn.k_norm", .kind = s->norm, .heads = kv_heads_of(rec, s)));
    }
    double scalings[MAX_ROPE_PAIRS];
    if (s->positions == TFVK_POSITIONS_ROPE && !style.no_rope) {
        heads.rope_share = style.rope_share;
        heads.rope_base = style.local_rope_base;
        if (style.local_rope_base == 0)
            set_rope(rec, s, scalings, &heads);
    }
    return tfvk_attention(rec, &heads);
}

tfvk_tensor grouped_attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                              attention_style style)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t q_width = s->heads * s->d_head, kv_width = kv_heads_of(rec, s) * s->d_head;
    const tfvk_tensor qkv =
        dense(rec, "attn.qkv", x, q_width + 2 * kv_width, TFVK_INIT_STD, style.qkv_bias);
    tfvk_attention_desc heads = {.q = tfvk_slice(rec, qkv, 0, q_width)};
    heads.k = tfvk_slice(rec, qkv, q_width, kv_width);
    heads.v = tfvk_slice(rec, qkv, q_width + kv_width, kv_width);
    return output(rec, layer, "attn.out", attend_in_style(rec, s, heads, style), style.out_bias);
}

tfvk_tensor gated_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x, bool bias)
{
    const tfvk_settings *s = layer->settings;
    const tfvk_tensor up = dense(rec, "ffn.up", x, tfvk_activation_inputs(s->activation, s->d_ff),
                                 TFVK_INIT_STD, bias);
    return output(rec, layer, "ffn.down", tfvk_activate(rec, up, s->activation), bias);
}

bool takes_second(tfvk_rec *rec, const char *pattern, bool otherwise)
{
    enum { UNSET, FIRST, SECOND };
    const uint32_t choice = count_of(rec, pattern);
    return choice == UNSET ? otherwise : choice == SECOND;
}

uint32_t layer_window(tfvk_rec *rec, bool otherwise)
{
    return takes_second(rec, "layer_types", otherwise) ? count_of(rec, "sliding_window") : 0;
}

tfvk_tensor spare_padding(tfvk_rec *rec, const tfvk_layer *layer)
{
    const double padding = tfvk_option(rec, "pad_token_id");
    if (padding < 0)
        return layer->input;
    const tfvk_tensor is_padding =
        tfvk_equal(rec, tfvk_token_ids(rec), tfvk_constant(rec, padding));
    return tfvk_select(rec, is_padding, tfvk_stop_gradient(rec, layer->input), layer->input);
}
