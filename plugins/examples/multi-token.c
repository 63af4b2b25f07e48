// DeepSeek-AI, "DeepSeek-V3" (2024), section 2.2. One more layer reads each token's last state with
// the next token's embedding, and predicts the token after that through the model's own head:
//     h' = layer([norm(h), norm(embedding)] W)
// Its loss is added in training. It has no part in the model's own logits.
#include <tfvk/standard.h>

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    tfvk_settings without_it =
        *layer->settings; // So that the others start as the standard block's do.
    without_it.layers--;
    tfvk_layer own = *layer;
    own.settings = &without_it;
    if (layer->index < without_it.layers)
        return tfvk_standard_layer(rec, &own, (tfvk_parts){0});

    const tfvk_tensor table = tfvk_embedding_table(rec);
    tfvk_tensor joined[2] = {tfvk_norm(rec, "next.state_norm", layer->input)};
    joined[1] = tfvk_norm(rec, "next.token_norm", tfvk_lookup(rec, table, tfvk_targets(rec, 0)));
    own.input = tfvk_dense(rec, "next.join", tfvk_concat(rec, joined, 2), without_it.d_model,
                           TFVK_INIT_STD);
    const tfvk_tensor y =
        tfvk_norm(rec, "next.norm", tfvk_standard_layer(rec, &own, (tfvk_parts){0}));
    const tfvk_tensor head = tfvk_head_weight(rec),
                      loss = tfvk_cross_entropy(rec, y, head, tfvk_targets(rec, 1));
    tfvk_add_loss(rec, tfvk_scale(rec, loss, tfvk_option(rec, "weight")));
    return layer->input;
}

static void reshape(tfvk_rec *rec, tfvk_settings *settings)
{
    if (settings->task != TFVK_TASK_CAUSAL)
        tfvk_fail(rec, "it predicts later tokens, so it needs task=causal");
    tfvk_note(rec, "one more layer predicts the token after next, in training alone");
    settings->layers++;
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "weight", .type = TFVK_OPTION_NUMBER, .min = 0, .max = 100,
                .default_value = "0.3", .help = "of its loss"),
};

TFVK_EXPORT_BLOCK(.name = "multi-token",
                  .help = "one more layer, which learns to predict the token after next",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .reshape = reshape, .record = record);
