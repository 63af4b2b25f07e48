// Jiang et al., "Mixtral of Experts" (2024). Each token goes to its top k of several FFNs:
//     y = sum over those of softmax(top_k(x W)) * FFN(x)
// The balancing loss is that of Fedus et al., "Switch Transformers" (2021), for each layer:
//     balance * experts * sum over the experts of (share of the choices) * (mean probability)
#include <tfvk/standard.h>

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const uint32_t experts = (uint32_t)tfvk_option(rec, "experts"),
                   k = (uint32_t)tfvk_option(rec, "top_k");
    if (k > experts)
        tfvk_fail(rec, "top_k is %u, and there are only %u experts", k, experts);
    const tfvk_tensor router =
        tfvk_param(rec, TFVK_PARAM(.name = "ffn.router.weight",
                                   .shape = TFVK_SHAPE(experts, layer->settings->d_model),
                                   .init = {{.std = TFVK_INIT_STD}}));
    const tfvk_tensor probabilities =
        tfvk_softmax(rec, tfvk_linear(rec, x, router, (tfvk_tensor){0}));
    tfvk_tensor chosen, gates = tfvk_top_k(rec, probabilities, k, &chosen);
    if (k > 1) // A lone gate stays as it is, as in Switch, or the router would learn nothing.
        gates = tfvk_div(rec, gates, tfvk_channel_sum(rec, gates));

    const tfvk_tensor choices = tfvk_scatter(rec, tfvk_constant(rec, 1.0 / k), chosen, experts);
    const tfvk_tensor load =
        tfvk_mul(rec, tfvk_token_mean(rec, choices), tfvk_token_mean(rec, probabilities));
    tfvk_add_loss(
        rec, tfvk_scale(rec, tfvk_channel_sum(rec, load), tfvk_option(rec, "balance") * experts));

    const tfvk_tensor rows = tfvk_route(rec, x, chosen, gates, experts);
    return tfvk_combine(rec, tfvk_standard_ffn(rec, layer, rows, NULL));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.ffn = ffn});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "experts", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 4096,
                .default_value = "8", .help = "the FFNs in a layer, each of d_ff"),
    TFVK_OPTION(.name = "top_k", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1024,
                .default_value = "2", .help = "how many of them each token uses"),
    TFVK_OPTION(.name = "balance", .type = TFVK_OPTION_NUMBER, .min = 0, .max = 100,
                .default_value = "0.01", .help = "the weight of the balancing loss"),
};

TFVK_EXPORT_BLOCK(.name = "experts", .help = "each token goes to a few of several FFNs",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
