// The standard transformer layer, with parts that a block can replace:
//
//     static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
//     {
//         return tfvk_standard_layer(rec, layer, (tfvk_parts){.ffn = my_ffn});
//     }
//
// The other parts keep the standard block's names and initial values, so a comparison with it
// measures the change alone. With --weights, they are those of that model. All of this is compiled
// into the plugin. It is C only.
#ifndef TFVK_STANDARD_H
#define TFVK_STANDARD_H

#include "plugin.h"

#include <math.h>

#define TFVK_INIT_STD 0.02 // The runtime scales it to the setting init_std.

// Norms before each part (GPT-2), after it (BERT), or one for both (GPT-J). The last has no FFN,
// unless one is given (Mamba).
enum { TFVK_LAYOUT_PRE, TFVK_LAYOUT_POST, TFVK_LAYOUT_PARALLEL, TFVK_LAYOUT_ALONE };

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
    const double std =
        layer->output_std > 0 ? layer->output_std : TFVK_INIT_STD / sqrt(2 * s->layers);
    return tfvk_dropout(rec, tfvk_dense(rec, name, x, s->d_model, std));
}

static inline tfvk_tensor tfvk_standard_grouped_attention(tfvk_rec *rec, const tfvk_layer *layer,
                                                          tfvk_tensor x, tfvk_attend attend,
                                                          uint32_t kv_heads)
{
    const tfvk_settings *s = layer->settings;
    const tfvk_tensor grafted =
        kv_heads ? (tfvk_tensor){0}
                 : tfvk_base_part_(rec, layer, TFVK_PART_ATTENTION, x, attend, NULL);
    if (grafted.id)
        return grafted;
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
    const tfvk_tensor grafted = tfvk_base_part_(rec, layer, TFVK_PART_FFN, x, NULL, activate);
    if (grafted.id)
        return grafted;
    const tfvk_settings *s = layer->settings;
    const uint32_t width = tfvk_activation_inputs(s->activation, s->d_ff);
    const tfvk_tensor up = tfvk_dense(rec, "ffn.up", x, width, TFVK_INIT_STD);
    const tfvk_tensor y =
        activate ? activate(rec, layer, up) : tfvk_activate(rec, up, s->activation);
    return tfvk_standard_output(rec, layer, "ffn.down", y);
}

static inline tfvk_tensor tfvk_standard_part_(tfvk_rec *rec, const tfvk_layer *layer,
                                              const tfvk_parts *parts, uint32_t part, tfvk_tensor x)
{
    if (part == TFVK_PART_ATTENTION)
        return parts->attention
                   ? parts->attention(rec, layer, x)
                   : tfvk_standard_grouped_attention(rec, layer, x, parts->attend, parts->kv_heads);
    if (part == TFVK_PART_CROSS_ATTENTION)
        return tfvk_standard_cross_attention(rec, layer, x);
    return parts->ffn ? parts->ffn(rec, layer, x)
                      : tfvk_standard_ffn(rec, layer, x, parts->activate);
}

static inline tfvk_tensor tfvk_standard_layer(tfvk_rec *rec, const tfvk_layer *layer,
                                              tfvk_parts parts)
{
    static const char *const norm_names[] = {"norm1", "norm_cross", "norm2"};
    if ((parts.attention && parts.attend) || (parts.ffn && parts.activate))
        tfvk_fail(rec, "`attend` lies inside `attention`, and `activate` inside `ffn`; replace one "
                       "of the two");
    if (!parts.norm)
        parts.norm = tfvk_norm;
    const uint32_t wanted = tfvk_wanted_part_(rec, &parts.layout);
    if (wanted != TFVK_PART_ALL)
        return tfvk_standard_part_(rec, layer, &parts, wanted, layer->input);

    tfvk_tensor x = layer->input, input = x;
    for (uint32_t part = TFVK_PART_ATTENTION; part <= TFVK_PART_FFN; part++) {
        if ((part == TFVK_PART_CROSS_ATTENTION && !layer->encoded.id) ||
            (part == TFVK_PART_FFN && parts.layout == TFVK_LAYOUT_ALONE && !parts.ffn))
            continue;
        if (parts.layout == TFVK_LAYOUT_POST)
            input = x;
        else if (parts.layout != TFVK_LAYOUT_PARALLEL || part == TFVK_PART_ATTENTION)
            input = parts.norm(rec, norm_names[part], x);
        x = tfvk_add(rec, x, tfvk_standard_part_(rec, layer, &parts, part, input));
        if (parts.layout == TFVK_LAYOUT_POST)
            x = parts.norm(rec, norm_names[part], x);
    }
    return x;
}

#endif
