// Lin et al., "Forgetting Transformer" (2025). With f = sigmoid(x W) for each head, the score of
// key j for query i gains log f[j + 1] + ... + log f[i]. A softmax ignores what all keys gain
// alike, so that is a bias for each key: -(log f[0] + ... + log f[j]).
#include <tfvk/standard.h>

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    if (layer->settings->task != TFVK_TASK_CAUSAL)
        tfvk_fail(rec, "it forgets earlier tokens, so it needs task=causal");
    const tfvk_tensor logits =
        tfvk_dense(rec, "attn.forget", x, layer->settings->heads, TFVK_INIT_STD);
    heads->key_bias = tfvk_running_sum(rec, tfvk_softplus(rec, tfvk_scale(rec, logits, -1)));
    return tfvk_attention(rec, heads);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

TFVK_EXPORT_BLOCK(.name = "forgetting", .help = "a forget gate on attention's scores",
                  .record = record);
