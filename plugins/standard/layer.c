#include "layer.h"

#include <math.h>

enum { PRE, POST, PARALLEL };

static const double init_std = 0.02;

// What adds to the residual stream starts smaller, so that the stream's size ignores the depth.
static tfvk_tensor project(tfvk_rec *rec, const tfvk_settings *s, const char *name, tfvk_tensor x)
{
    return tfvk_dropout(rec, tfvk_dense(rec, name, x, s->d_model, init_std / sqrt(2 * s->layers)));
}

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x)
{
    const uint32_t width = s->heads * s->d_head;
    const tfvk_tensor qkv = tfvk_dense(rec, "attn.qkv", x, 3 * width, init_std);
    const tfvk_tensor q = tfvk_slice(rec, qkv, 0, width);
    const tfvk_tensor k = tfvk_slice(rec, qkv, width, width);
    const tfvk_tensor v = tfvk_slice(rec, qkv, 2 * width, width);
    return project(rec, s, "attn.out", tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v)));
}

static tfvk_tensor cross_attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t width = s->heads * s->d_head;
    const tfvk_tensor q = tfvk_dense(rec, "cross.q", x, width, init_std);
    const tfvk_tensor kv = tfvk_dense(rec, "cross.kv", layer->encoded, 2 * width, init_std);
    const tfvk_tensor k = tfvk_slice(rec, kv, 0, width);
    const tfvk_tensor v = tfvk_slice(rec, kv, width, width);
    return project(rec, s, "cross.out",
                   tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v, .cross = true)));
}

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x)
{
    const uint32_t width = tfvk_activation_inputs(s->activation, s->d_ff);
    const tfvk_tensor up = tfvk_dense(rec, "ffn.up", x, width, init_std);
    return project(rec, s, "ffn.down", tfvk_activate(rec, up, s->activation));
}

tfvk_tensor standard_layer(tfvk_rec *rec, const tfvk_layer *layer)
{
    const tfvk_settings *s = layer->settings;
    const tfvk_tensor x = layer->input;
    const int layout = (int)tfvk_option(rec, "layout");
    if (layout == POST) {
        tfvk_tensor h = tfvk_norm(rec, "norm1", tfvk_add(rec, x, attention(rec, s, x)));
        if (layer->encoded.id)
            h = tfvk_norm(rec, "norm_cross", tfvk_add(rec, h, cross_attention(rec, layer, h)));
        return tfvk_norm(rec, "norm2", tfvk_add(rec, h, ffn(rec, s, h)));
    }
    const tfvk_tensor n = tfvk_norm(rec, "norm1", x);
    tfvk_tensor h = tfvk_add(rec, x, attention(rec, s, n));
    if (layer->encoded.id)
        h = tfvk_add(
            rec, h,
            cross_attention(rec, layer, layout == PARALLEL ? n : tfvk_norm(rec, "norm_cross", h)));
    return tfvk_add(rec, h, ffn(rec, s, layout == PARALLEL ? n : tfvk_norm(rec, "norm2", h)));
}
