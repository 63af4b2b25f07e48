// Parts that most recurrent layers have. Like standard.h, this is compiled into the plugin.
#ifndef TFVK_RECURRENT_H
#define TFVK_RECURRENT_H

#include "standard.h"

// A linear layer that has no bias, whatever the settings say. `name` is its weight's.
static inline tfvk_tensor tfvk_project(tfvk_rec *rec, const char *name, tfvk_tensor x,
                                       uint32_t channels)
{
    const tfvk_shape shape = TFVK_SHAPE(channels, tfvk_shape_of(rec, x).dims[2]);
    return tfvk_linear(
        rec, x,
        tfvk_param(rec, TFVK_PARAM(.name = name, .shape = shape, .init = {{.std = TFVK_INIT_STD}})),
        (tfvk_tensor){0});
}

// A causal convolution over each channel. It declares attn.conv.weight and, if asked,
// attn.conv.bias, which start with the deviation of PyTorch's Conv1d.
static inline tfvk_tensor tfvk_short_conv(tfvk_rec *rec, tfvk_tensor x, uint32_t taps,
                                          bool has_bias)
{
    const uint32_t channels = tfvk_shape_of(rec, x).dims[2];
    const tfvk_init init = {.std = 1 / sqrt(3.0 * taps)};
    x = tfvk_convolve(
        rec, x,
        tfvk_param(rec, TFVK_PARAM(.name = "attn.conv.weight", .shape = TFVK_SHAPE(taps, channels),
                                   .init = {init})));
    if (!has_bias)
        return x;
    return tfvk_add(rec, x,
                    tfvk_param(rec, TFVK_PARAM(.name = "attn.conv.bias",
                                               .shape = TFVK_SHAPE(channels), .init = {init})));
}

// Mamba's softplus(x + attn.dt_bias). Most steps start between 0.001 and 0.1.
static inline tfvk_tensor tfvk_time_step(tfvk_rec *rec, tfvk_tensor x)
{
    const tfvk_tensor bias = tfvk_param(
        rec, TFVK_PARAM(.name = "attn.dt_bias", .shape = TFVK_SHAPE(tfvk_shape_of(rec, x).dims[2]),
                        .init = {{.mean = -4.6, .std = 1.3}}));
    return tfvk_softplus(rec, tfvk_add(rec, x, bias));
}

// Each head's time steps times its rate, -exp(attn.A_log). Most rates start between 1 and 16.
static inline tfvk_tensor tfvk_log_decay(tfvk_rec *rec, tfvk_tensor time_step, uint32_t heads)
{
    const tfvk_tensor log_rate =
        tfvk_param(rec, TFVK_PARAM(.name = "attn.A_log", .shape = TFVK_SHAPE(heads),
                                   .init = {{.mean = 1.9, .std = 0.7}}));
    return tfvk_head_scale(rec, time_step, tfvk_scale(rec, tfvk_exp(rec, log_rate), -1));
}

#define TFVK_ATTENTION_EVERY                                                                       \
    TFVK_OPTION(.name = "attention_every", .type = TFVK_OPTION_INTEGER, .min = 0, .max = 1024,     \
                .default_value = "0", .help = "keep attention in every Nth layer; 0 for none")

// The standard layer with `mixer` in place of attention, except where that option keeps it.
static inline tfvk_tensor tfvk_hybrid_layer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_part mixer)
{
    const uint32_t every = (uint32_t)tfvk_option(rec, "attention_every");
    const bool attends = every && (layer->index + 1) % every == 0;
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = attends ? NULL : mixer});
}

// For the block's `reshape`.
static inline void tfvk_hybrid_reshape(tfvk_rec *rec, tfvk_settings *settings)
{
    if (tfvk_option(rec, "attention_every") != 0 || settings->positions != TFVK_POSITIONS_ROPE)
        return;
    tfvk_note(rec, "it has no attention for rotary positions to turn, so it takes none");
    settings->positions = TFVK_POSITIONS_NONE;
}

#endif
