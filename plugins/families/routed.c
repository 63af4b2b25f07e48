// transformers balances all the routed layers together, as if their tokens were one batch:
//     experts * sum over the experts of (choices of it for each token) * (mean probability)
#include "routed.h"

// Each layer hands on the sums so far: [choices, probabilities, 1 for each routed layer].
static void balance(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor own)
{
    const uint32_t experts = count_of(rec, "experts");
    const tfvk_tensor sums = tfvk_keep(
        rec, "load",
        layer->index ? tfvk_add(rec, tfvk_recall(rec, "load", layer->index - 1), own) : own);
    if (layer->index + 1 < layer->settings->layers)
        return;
    const tfvk_tensor routed =
        tfvk_max(rec, tfvk_slice(rec, sums, 2 * experts, 1), tfvk_constant(rec, 1));
    const tfvk_tensor means = tfvk_div(rec, sums, routed);
    const tfvk_tensor load =
        tfvk_mul(rec, tfvk_slice(rec, means, 0, experts), tfvk_slice(rec, means, experts, experts));
    tfvk_add_loss(
        rec, tfvk_scale(rec, tfvk_channel_sum(rec, load), tfvk_option(rec, "balance") * experts));
}

tfvk_tensor routed_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x, uint32_t width,
                       bool normalizes)
{
    const tfvk_settings *s = layer->settings;
    const uint32_t experts = count_of(rec, "experts"), k = count_of(rec, "top_k");
    if (k > experts)
        tfvk_fail(rec, "top_k is %u, and there are only %u experts", k, experts);
    if (!width) {
        if (is_on(rec, "balances"))
            balance(rec, layer,
                    tfvk_broadcast(rec, tfvk_constant(rec, 0), TFVK_SHAPE(2 * experts + 1)));
        return gated_ffn(rec, layer, x, false);
    }
    const tfvk_tensor router = tfvk_param(rec, TFVK_PARAM(.name = "ffn.router.weight",
                                                          .shape = TFVK_SHAPE(experts, s->d_model),
                                                          .init = {{.std = TFVK_INIT_STD}}));
    const tfvk_tensor probabilities =
        tfvk_softmax(rec, tfvk_linear(rec, x, router, (tfvk_tensor){0}));
    tfvk_tensor chosen, gates = tfvk_top_k(rec, probabilities, k, &chosen);
    if (normalizes)
        gates = tfvk_div(rec, gates, tfvk_channel_sum(rec, gates));
    if (is_on(rec, "balances")) {
        const tfvk_tensor one = tfvk_constant(rec, 1);
        const tfvk_tensor choices = tfvk_token_mean(rec, tfvk_scatter(rec, one, chosen, experts));
        const tfvk_tensor own[] = {choices, tfvk_token_mean(rec, probabilities), one};
        balance(rec, layer, tfvk_concat(rec, own, 3));
    }

    const tfvk_tensor rows = tfvk_route(rec, x, chosen, gates, experts);
    const tfvk_tensor up = tfvk_dense(rec, "ffn.experts.up", rows,
                                      tfvk_activation_inputs(s->activation, width), TFVK_INIT_STD);
    return tfvk_combine(rec, tfvk_standard_output(rec, layer, "ffn.experts.down",
                                                  tfvk_activate(rec, up, s->activation)));
}
