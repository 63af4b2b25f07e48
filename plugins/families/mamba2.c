// Dao and Gu, "Transformers are SSMs" (2024). A layer is one norm and Mamba-2's mixer, with no FFN.
// plugins/examples/mamba.c has the formulas.
#include "decoder.h"

#include <tfvk/recurrent.h>

static tfvk_tensor mixer(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const uint32_t heads = layer->settings->heads, width = heads * layer->settings->d_head;
    const uint32_t groups = count_of(rec, "n_groups"), keys = groups * count_of(rec, "state_size");
    if (width != count_of(rec, "expand") * layer->settings->d_model)
        tfvk_fail(rec, "%u heads of %u are not `expand` times d_model wide", heads,
                  layer->settings->d_head);
    const tfvk_tensor all = dense(rec, "attn.in", x, 2 * width + 2 * keys + heads, TFVK_INIT_STD,
                                  is_on(rec, "use_bias"));
    const tfvk_tensor ubc =
        tfvk_silu(rec, tfvk_short_conv(rec, tfvk_slice(rec, all, width, width + 2 * keys),
                                       count_of(rec, "conv_kernel"), is_on(rec, "use_conv_bias")));
    const tfvk_tensor u = tfvk_slice(rec, ubc, 0, width),
                      dt = tfvk_time_step(rec, tfvk_slice(rec, all, 2 * width + 2 * keys, heads));
    tfvk_recurrence_desc d = {
        .struct_size = sizeof d, .key_heads = groups, .log_decay = tfvk_log_decay(rec, dt, heads)};
    d.k = tfvk_slice(rec, ubc, width, keys);
    d.q = tfvk_slice(rec, ubc, width + keys, keys);
    d.v = u;
    d.time_step = dt;
    tfvk_tensor y = tfvk_recurrence(rec, &d);
    y = tfvk_add(
        rec, y,
        tfvk_head_scale(rec, u,
                        tfvk_param(rec, TFVK_PARAM(.name = "attn.D", .shape = TFVK_SHAPE(heads),
                                                   .init = {{.mean = 1}}))));
    y = tfvk_mul(rec, y, tfvk_silu(rec, tfvk_slice(rec, all, 0, width)));
    return output(rec, layer, "attn.out", tfvk_norm(rec, "attn.norm", y), is_on(rec, "use_bias"));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer,
                               (tfvk_parts){.layout = TFVK_LAYOUT_ALONE, .attention = mixer});
}

static void reshape(tfvk_rec *rec, tfvk_settings *settings)
{
    settings->heads = count_of(rec, "expand") * settings->d_model / settings->d_head;
    settings->d_ff = 4 * settings->d_model;
    if (settings->positions == TFVK_POSITIONS_ROPE)
        tfvk_fail(rec, "it has no attention for positions=rope to turn");
    tfvk_note(rec, "it has %u heads, and no FFN", settings->heads);
}

static const tfvk_option_desc options[] = {
    COUNT_OPTION("expand", .min = 1, .default_value = "2",
                 .help = "the mixer's width over d_model"),
    COUNT_OPTION("state_size", .min = 1, .default_value = "128", .help = "the channels of B and C"),
    COUNT_OPTION("n_groups", .min = 1, .default_value = "1",
                 .help = "how many B and C the heads share"),
    COUNT_OPTION("conv_kernel", .min = 1, .default_value = "4", .help = "the convolution's taps"),
    SWITCH_OPTION("use_conv_bias", .default_value = "true", .help = "a bias in the convolution"),
    SWITCH_OPTION("use_bias", .help = "biases in the linear layers"),
};

static const tfvk_key keys[] = {
    TFVK_KEY(.theirs = "vocab_size", .ours = "vocab", .usual = "32768"),
    TFVK_KEY(.theirs = "max_position_embeddings", .ours = "context", .usual = "1048576"),
    TFVK_KEY(.theirs = "hidden_size", .ours = "d_model", .usual = "4096"),
    TFVK_KEY(.theirs = "num_hidden_layers", .ours = "layers", .usual = "64"),
    TFVK_KEY(.theirs = "num_heads", .ours = "heads", .usual = "128"),
    TFVK_KEY(.theirs = "head_dim", .ours = "d_head", .usual = "64"),
    TFVK_KEY(.theirs = "layer_norm_epsilon", .ours = "norm_eps"),
    TFVK_KEY(.theirs = "tie_word_embeddings", .ours = "tie_embeddings"),
    TFVK_KEY(.theirs = "n_groups", .ours = "n_groups", .usual = "8"),
    TFVK_KEY(.theirs = "hidden_act", .values = "silu|swish"),
    // No limit. A bare Infinity reads as null.
    TFVK_KEY(.theirs = "time_step_limit",
             .values = "[0.0, null]|[0, null]|[0.0, {\"__float__\": \"Infinity\"}]"),
    // With it, transformers shrinks the output matrices again as it loads them.
    TFVK_KEY(.theirs = "rescale_prenorm_residual", .usual = "false", .values = "false"),
    SAME_KEY("expand"),
    SAME_KEY("state_size"),
    SAME_KEY("conv_kernel"),
    SAME_KEY("use_conv_bias"),
    SAME_KEY("use_bias"),
    {0},
};

#define MIXER "backbone.layers.#.mixer."

static const tfvk_module modules[] = {
    TFVK_MODULE(.ours = "embed.tokens", .theirs = {"backbone.embeddings"}),
    TFVK_MODULE(.ours = "embed.tokens", .theirs = {"backbone.embedding"}),
    MODULE("norm1", "backbone.layers.#.norm"),
    MODULE("attn.in", MIXER "in_proj"),
    FLAGGED_MODULE("layers.#.attn.conv", MIXER "conv1d", TFVK_FILTER),
    FLAGGED_MODULE("layers.#.attn.dt_bias", MIXER "dt_bias", TFVK_BARE),
    FLAGGED_MODULE("layers.#.attn.A_log", MIXER "A_log", TFVK_BARE),
    FLAGGED_MODULE("layers.#.attn.D", MIXER "D", TFVK_BARE),
    MODULE("attn.norm", MIXER "norm"),
    MODULE("attn.out", MIXER "out_proj"),
    TFVK_MODULE(.ours = "final_norm", .theirs = {"backbone.norm_f"}),
    TFVK_MODULE(.ours = "head", .theirs = {"lm_head"}),
    {0},
};

static const tfvk_family family =
    TFVK_FAMILY(.model_type = "mamba2", .architectures = "Mamba2ForCausalLM|Mamba2Model",
                .prefix = "backbone.", .keys = keys, .modules = modules,
                .harmless_keys =
                    "chunk_size|residual_in_fp32|time_step_rank|time_step_min|time_step_max|"
                    "time_step_floor|time_step_init_scheme|time_step_scale|intermediate_size|"
                    "rms_norm|norm_before_gate");

EXPORT_FAMILY(.name = "mamba2", .help = "Mamba-2: a state-space mixer in each layer, and no FFN",
              .reshape = reshape,
              .defaults = "norm=rms,positions=none,bias=false,tie_embeddings=false,norm_eps=1e-5");
