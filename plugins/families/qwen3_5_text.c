// Qwen Team, "Qwen3.5" (2026). Three layers in four are Gated DeltaNets, as in
// plugins/examples/gated-deltanet.c. The fourth has gated attention, which turns a quarter of each
// head.
#include "decoder.h"

#include <tfvk/recurrent.h>

static tfvk_tensor delta_net(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    tfvk_recurrence_desc d = {.struct_size = sizeof d,
                              .heads = count_of(rec, "linear_num_value_heads"),
                              .key_heads = count_of(rec, "linear_num_key_heads"),
                              .unit_keys = true,
                              .scale = 1 / sqrt(count_of(rec, "linear_key_head_dim"))};
    const uint32_t keys = d.key_heads * count_of(rec, "linear_key_head_dim"),
                   values = d.heads * count_of(rec, "linear_value_head_dim");
    const tfvk_tensor projected = tfvk_dense(rec, "attn.in", x, 2 * keys + values, TFVK_INIT_STD);
    const tfvk_tensor qkv = tfvk_silu(
        rec, tfvk_short_conv(rec, projected, count_of(rec, "linear_conv_kernel_dim"), false));
    d.q = tfvk_slice(rec, qkv, 0, keys);
    d.k = tfvk_slice(rec, qkv, keys, keys);
    d.v = tfvk_slice(rec, qkv, 2 * keys, values);
    const tfvk_tensor step =
        tfvk_time_step(rec, tfvk_dense(rec, "attn.decay", x, d.heads, TFVK_INIT_STD));
    d.log_decay = tfvk_log_decay(rec, step, d.heads);
    d.beta = tfvk_sigmoid(rec, tfvk_dense(rec, "attn.beta", x, d.heads, TFVK_INIT_STD));
    tfvk_tensor y =
        tfvk_normalize(rec, tfvk_recurrence(rec, &d),
                       TFVK_NORM(.name = "attn.norm", .kind = TFVK_NORM_RMS, .heads = d.heads));
    y = tfvk_mul(rec, y,
                 tfvk_silu(rec, tfvk_dense(rec, "attn.linear_gate", x, values, TFVK_INIT_STD)));
    return tfvk_standard_output(rec, layer, "attn.linear_out", y);
}

// Each head's query is followed by its gate.
static tfvk_tensor gated_attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_settings *s = layer->settings;
    const bool bias = is_on(rec, "attention_bias");
    const uint32_t kv_width = kv_heads_of(rec, s) * s->d_head;
    tfvk_shape flat = tfvk_shape_of(rec, x);
    flat.dims[2] = s->heads * s->d_head;
    tfvk_tensor both = dense(rec, "attn.q_and_gate", x, 2 * flat.dims[2], TFVK_INIT_STD, bias);
    both = tfvk_reshape(rec, both, TFVK_SHAPE(flat.dims[0], flat.dims[1], s->heads, 2 * s->d_head));
    const tfvk_tensor kv = dense(rec, "attn.kv", x, 2 * kv_width, TFVK_INIT_STD, bias);
    tfvk_attention_desc heads = {.q = tfvk_reshape(rec, tfvk_slice(rec, both, 0, s->d_head), flat)};
    heads.k = tfvk_slice(rec, kv, 0, kv_width);
    heads.v = tfvk_slice(rec, kv, kv_width, kv_width);
    const tfvk_tensor y =
        attend_in_style(rec, s, heads,
                        (attention_style){.norms_heads = true,
                                          .rope_share = tfvk_option(rec, "partial_rotary_factor")});
    const tfvk_tensor gate = tfvk_sigmoid(rec, tfvk_slice(rec, both, s->d_head, s->d_head));
    return output(rec, layer, "attn.out", tfvk_mul(rec, y, tfvk_reshape(rec, gate, flat)), bias);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const bool attends = takes_second(
        rec, "layer_types", (layer->index + 1) % count_of(rec, "full_attention_interval") == 0);
    return tfvk_standard_layer(rec, layer,
                               (tfvk_parts){.attention = attends ? gated_attention : delta_net});
}

static const tfvk_option_desc options[] = {
    DECODER_OPTIONS("10000"),
    BIAS_OPTION,
    TFVK_OPTION(.name = "partial_rotary_factor", .type = TFVK_OPTION_NUMBER, .min = 1e-3, .max = 1,
                .default_value = "0.25", .help = "the share of each head that turns"),
    COUNT_OPTION("full_attention_interval", .min = 1, .default_value = "4",
                 .help = "every so many layers, one has attention"),
    TFVK_OPTION(.name = "layer_types", .type = TFVK_OPTION_PATTERN,
                .choices = "linear_attention|full_attention",
                .help = "in place of that: which layers have it"),
    COUNT_OPTION("linear_num_key_heads", .min = 1, .default_value = "16",
                 .help = "of the delta rule's queries and keys"),
    COUNT_OPTION("linear_key_head_dim", .min = 1, .default_value = "128",
                 .help = "the width of each"),
    COUNT_OPTION("linear_num_value_heads", .min = 1, .default_value = "32",
                 .help = "of its values"),
    COUNT_OPTION("linear_value_head_dim", .min = 1, .default_value = "128",
                 .help = "the width of each"),
    COUNT_OPTION("linear_conv_kernel_dim", .min = 1, .default_value = "4",
                 .help = "the taps of its convolution"),
};

static const tfvk_key keys[] = {
    SIZE_KEYS("248320", "32768", "4096", "32", "16", "4", "256", "12288", "1e-6"),
    TFVK_KEY(.theirs = "hidden_act", .values = "silu|swish"),
    PADDING_KEY(NULL),
    ANGLE_KEYS("rope_parameters", "|" ORIGINAL_CONTEXT),
    SHARE_KEY("rope_parameters", .ours = "partial_rotary_factor"),
    // In text, the three axes of an image's positions are all the same.
    TFVK_KEY(.theirs = "rope_parameters.mrope_section|rope_scaling.mrope_section"),
    TFVK_KEY(.theirs = "rope_parameters.mrope_interleaved|rope_scaling.mrope_interleaved"),
    SAME_KEY("attention_bias"),
    SAME_KEY("full_attention_interval"),
    SAME_KEY("layer_types"),
    SAME_KEY("linear_num_key_heads"),
    SAME_KEY("linear_key_head_dim"),
    SAME_KEY("linear_num_value_heads"),
    SAME_KEY("linear_value_head_dim"),
    SAME_KEY("linear_conv_kernel_dim"),
    {0},
};

#define LINEAR LAYER "linear_attn."

static const tfvk_module modules[] = {
    DECODER_MODULES(TFVK_LESS_ONE),
    FLAGGED_MODULE("layers.#.norm2", LAYER "post_attention_layernorm", TFVK_LESS_ONE),
    MODULE("attn.q_and_gate", LAYER "self_attn.q_proj"),
    MODULE("attn.kv", LAYER "self_attn.k_proj", LAYER "self_attn.v_proj"),
    MODULE("attn.in", LINEAR "in_proj_qkv"),
    FLAGGED_MODULE("layers.#.attn.conv", LINEAR "conv1d", TFVK_FILTER),
    MODULE("attn.decay", LINEAR "in_proj_a"),
    FLAGGED_MODULE("layers.#.attn.dt_bias", LINEAR "dt_bias", TFVK_BARE),
    FLAGGED_MODULE("layers.#.attn.A_log", LINEAR "A_log", TFVK_BARE),
    MODULE("attn.beta", LINEAR "in_proj_b"),
    MODULE("attn.norm", LINEAR "norm"),
    MODULE("attn.linear_gate", LINEAR "in_proj_z"),
    MODULE("attn.linear_out", LINEAR "out_proj"),
    {0},
};

static const tfvk_family family =
    DECODER_FAMILY(.model_type = "qwen3_5_text",
                   .architectures = "Qwen3_5ForCausalLM|Qwen3_5TextModel",
                   .text_part_of = "qwen3_5", .other_heads = "model.visual.*|mtp.*",
                   .harmless_keys = "attn_output_gate|mamba_ssm_dtype|mlp_only_layers|mtp_num_"
                                    "hidden_layers|mtp_use_dedicated_embeddings");

EXPORT_FAMILY(
        .name = "qwen3_5_text",
        .help =
            "Qwen3.5's text model: a gated delta rule, and gated attention in every fourth layer",
        .defaults = LLAMA_DEFAULTS, .embedded = spare_padding);
