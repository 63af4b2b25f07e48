// Liquid AI, "LFM2" (2025). Most layers have a gated short convolution in place of attention:
//     B, C, u = x W        y = C * convolution(B * u)
#include "decoder.h"

#include <tfvk/recurrent.h>

static tfvk_tensor mixer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    if (takes_second(rec, "layer_types", true))
        return grouped_attention(rec, layer, x, (attention_style){.norms_heads = true});
    const bool bias = is_on(rec, "conv_bias");
    const uint32_t d = layer->settings->d_model;
    const tfvk_tensor bcu = dense(rec, "attn.in", x, 3 * d, TFVK_INIT_STD, bias);
    const tfvk_tensor b = tfvk_slice(rec, bcu, 0, d), c = tfvk_slice(rec, bcu, d, d),
                      u = tfvk_slice(rec, bcu, 2 * d, d);
    const tfvk_tensor y =
        tfvk_short_conv(rec, tfvk_mul(rec, b, u), count_of(rec, "conv_L_cache"), bias);
    return output(rec, layer, "attn.conv_out", tfvk_mul(rec, c, y), bias);
}

// Their configs may give the width that an FFN without a gate would have.
static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    tfvk_settings s = *layer->settings;
    const double factor = tfvk_option(rec, "block_ffn_dim_multiplier"),
                 multiple = count_of(rec, "block_multiple_of");
    if (is_on(rec, "block_auto_adjust_ff_dim")) {
        s.d_ff = 2 * s.d_ff / 3;
        s.d_ff =
            factor > 0 ? (uint32_t)(multiple * ceil(floor(factor * s.d_ff) / multiple)) : s.d_ff;
    }
    tfvk_layer own = *layer;
    own.settings = &s;
    return gated_ffn(rec, &own, x, false);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = mixer, .ffn = ffn});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("1e6"),
    TFVK_OPTION(.name = "layer_types", .type = TFVK_OPTION_PATTERN,
                .choices = "conv|full_attention", .default_value = "ccf",
                .help = "which layers convolve and which attend"),
    COUNT_OPTION("conv_L_cache", .min = 1, .default_value = "3", .help = "the convolution's taps"),
    SWITCH_OPTION("conv_bias", .help = "biases in it, and in the linear layers around it"),
    SWITCH_OPTION("block_auto_adjust_ff_dim", .help = "the FFN is two thirds of d_ff wide"),
    TFVK_OPTION(.name = "block_ffn_dim_multiplier", .type = TFVK_OPTION_NUMBER, .max = 64,
                .default_value = "1", .help = "then times this"),
    COUNT_OPTION("block_multiple_of", .min = 1, .default_value = "256",
                 .help = "and rounded up to a multiple of this"),
};

static const tfvk_key keys[] = {
    SHAPE_KEYS("65536", "128000", "2560", "32", "32", "8", NULL),
    TFVK_KEY(.theirs = "intermediate_size|block_ff_dim", .ours = "d_ff", .usual = "12288"),
    TFVK_KEY(.theirs = "tie_word_embeddings|tie_embedding", .ours = "tie_embeddings"),
    TFVK_KEY(.theirs = "full_attn_idxs", .ours = "layer_types", .usual = "f",
             .flags = TFVK_KEY_LAYER_LIST),
    TFVK_KEY(.theirs = "block_auto_adjust_ff_dim", .ours = "block_auto_adjust_ff_dim",
             .usual = "true"),
    TFVK_KEY(.theirs = "block_ffn_dim_multiplier", .ours = "block_ffn_dim_multiplier",
             .if_null = "0"),
    PADDING_KEY("0"),
    ROPE_KEYS("rope_parameters", "|" ORIGINAL_CONTEXT),
    SAME_KEY("norm_eps"),
    SAME_KEY("layer_types"),
    SAME_KEY("conv_L_cache"),
    SAME_KEY("conv_bias"),
    SAME_KEY("block_multiple_of"),
    {0},
};

static const tfvk_module modules[] = {
    MODULE("norm1", LAYER "operator_norm"),
    MODULE("attn.q_norm", LAYER "self_attn.q_layernorm"),
    MODULE("attn.k_norm", LAYER "self_attn.k_layernorm"),
    MODULE("attn.out", LAYER "self_attn.out_proj"),
    MODULE("attn.in", LAYER "conv.in_proj"),
    FLAGGED_MODULE("layers.#.attn.conv", LAYER "conv.conv", TFVK_FILTER),
    MODULE("attn.conv_out", LAYER "conv.out_proj"),
    MODULE("norm2", LAYER "ffn_norm"),
    MODULE("ffn.up", LAYER "feed_forward.w1", LAYER "feed_forward.w3"),
    MODULE("ffn.down", LAYER "feed_forward.w2"),
    TFVK_MODULE(.ours = "final_norm", .theirs = {"model.embedding_norm"}),
    DECODER_MODULES(0),
    {0},
};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "lfm2", .architectures = "Lfm2ForCausalLM|Lfm2Model",
                   .harmless_keys = "block_dim|block_mlp_init_scale|block_norm_eps|block_out_init_"
                                    "scale|block_use_swiglu|block_use_xavier_init|conv_dim|conv_"
                                    "dim_out|conv_use_xavier_init|num_heads|use_pos_enc");

EXPORT_FAMILY(.name = "lfm2",
              .help = "LFM2: gated short convolutions, and attention in a few layers",
              .defaults = DECODER_DEFAULTS "activation=swiglu,tie_embeddings=true,norm_eps=1e-5",
              .embedded = spare_padding);
