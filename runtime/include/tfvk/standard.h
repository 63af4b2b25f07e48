// The standard transformer layer, with parts that a block can replace:
//
//     static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
//     {
//         return tfvk_standard_layer(rec, layer, (tfvk_parts){.ffn = my_ffn});
//     }
//
// The other parts keep the standard block's names and initial values, so a comparison with it
// measures the change alone. All of this is compiled into the plugin. It is C only.
#ifndef TFVK_STANDARD_H
#define TFVK_STANDARD_H

#include "plugin.h"

#include <math.h>

#define TFVK_INIT_STD 0.02 // The runtime scales it to the setting init_std.

// Norms before each part (GPT-2), after it (BERT), or one for both (GPT-J).
enum { TFVK_LAYOUT_PRE, TFVK_LAYOUT_POST, TFVK_LAYOUT_PARALLEL };

typedef tfvk_tensor (*tfvk_part)(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x);

// `heads` has q, k and v, which were made from x.
typedef tfvk_tensor (*tfvk_attend)(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                                   tfvk_attention_desc *heads);

// A part that is NULL is the standard one.
typedef struct tfvk_parts {
    uint32_t layout;
    tfvk_tensor (*norm)(tfvk_rec *rec, const char *name, tfvk_tensor x); // In place of tfvk_norm.
    tfvk_part attention; // All of self-attention, with its projections,
    tfvk_attend attend;  // or only what lies between them.
    tfvk_part ffn;       // All of the FFN,
    tfvk_part activate;  // or only what lies between its two linear layers.
    uint32_t kv_heads; // Of keys and values in the standard attention; 0 for as many as of queries.
} tfvk_parts;

// The linear layer that ends a part, then dropout. It starts smaller than the others, so that the
// size of the residual stream does not grow with the depth.
static inline tfvk_tensor tfvk_standard_output(tfvk_rec *rec, const tfvk_layer *layer,
                                               const char *name, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const double std = TFVK_INIT_STD / sqrt(2 * s->layers);
    return tfvk_dropout(rec, tfvk_dense(rec, name, x, s->d_model, std));
}

static inline tfvk_tensor tfvk_standard_grouped_attention(tfvk_rec *rec, const tfvk_layer *layer,
                                                          tfvk_tensor x, tfvk_attend attend,
                                                          uint32_t kv_heads)
{
    const tfvk_settings *s = layer->settings;
    if (kv_heads && s->heads % kv_heads)
        tfvk_fail(rec, "%u heads of keys and values do not divide %u heads", kv_heads, s->heads);
    const uint32_t width = s->heads * s->d_head, kv_width = kv_heads ? kv_heads * s->d_head : width;
    const tfvk_tensor qkv = tfvk_dense(rec, "attn.qkv", x, width + 2 * kv_width, TFVK_INIT_STD);
    tfvk_attention_desc heads = {.struct_size = sizeof heads};
    heads.q = tfvk_slice(rec, qkv, 0, width);
    heads.k = tfvk_slice(rec, qkv, width, kv_width);
    heads.v = tfvk_slice(rec, qkv, width + kv_width, kv_width);
    const tfvk_tensor y = attend ? attend(rec, layer, x, &heads) : tfvk_attention(rec, &heads);
    return tfvk_standard_output(rec, layer, "attn.out", y);
}

static inline tfvk_tensor tfvk_standard_attention(tfvk_rec *rec, const tfvk_layer *layer,
                                                  tfvk_tensor x, tfvk_attend attend)
{
    return tfvk_standard_grouped_attention(rec, layer, x, attend, 0);
}

static inline tfvk_tensor tfvk_standard_cross_attention(tfvk_rec *rec, const tfvk_layer *layer,
                                                        tfvk_tensor x)
{
    const uint32_t width = layer->settings->heads * layer->settings->d_head;
    const tfvk_tensor q = tfvk_dense(rec, "cross.q", x, width, TFVK_INIT_STD);
    const tfvk_tensor kv = tfvk_dense(rec, "cross.kv", layer->encoded, 2 * width, TFVK_INIT_STD);
    const tfvk_tensor k = tfvk_slice(rec, kv, 0, width);
    const tfvk_tensor v = tfvk_slice(rec, kv, width, width);
    const tfvk_tensor y =
        tfvk_attention(rec, TFVK_ATTENTION(.q = q, .k = k, .v = v, .cross = true));
    return tfvk_standard_output(rec, layer, "cross.out", y);
}

static inline tfvk_tensor tfvk_standard_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                                            tfvk_part activate)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t width = tfvk_activation_inputs(s->activation, s->d_ff);
    const tfvk_tensor up = tfvk_dense(rec, "ffn.up", x, width, TFVK_INIT_STD);
    const tfvk_tensor y =
        activate ? activate(rec, layer, up) : tfvk_activate(rec, up, s->activation);
    return tfvk_standard_output(rec, layer, "ffn.down", y);
}

static inline tfvk_tensor tfvk_standard_layer(tfvk_rec *rec, const tfvk_layer *layer,
                                              tfvk_parts parts)
{
    enum { ATTENTION, CROSS_ATTENTION, FFN };
    static const char *const norm_names[] = {"norm1", "norm_cross", "norm2"};
    if ((parts.attention && parts.attend) || (parts.ffn && parts.activate))
        tfvk_fail(rec, "`attend` lies inside `attention`, and `activate` inside `ffn`; replace one "
                       "of the two");
    if (!parts.norm)
        parts.norm = tfvk_norm;

    tfvk_tensor x = layer->input, input = x, added;
    for (int part = ATTENTION; part <= FFN; part++) {
        if (part == CROSS_ATTENTION && !layer->encoded.id)
            continue;
        if (parts.layout == TFVK_LAYOUT_POST)
            input = x;
        else if (parts.layout == TFVK_LAYOUT_PRE || part == ATTENTION)
            input = parts.norm(rec, norm_names[part], x);

        if (part == ATTENTION)
            added = parts.attention ? parts.attention(rec, layer, input)
                                    : tfvk_standard_grouped_attention(rec, layer, input,
                                                                      parts.attend, parts.kv_heads);
        else if (part == CROSS_ATTENTION)
            added = tfvk_standard_cross_attention(rec, layer, input);
        else
            added = parts.ffn ? parts.ffn(rec, layer, input)
                              : tfvk_standard_ffn(rec, layer, input, parts.activate);

        x = tfvk_add(rec, x, added);
        if (parts.layout == TFVK_LAYOUT_POST)
            x = parts.norm(rec, norm_names[part], x);
    }
    return x;
}

#endif
