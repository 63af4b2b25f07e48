// Qiu et al., "Gated Attention for Large Language Models" (2025), with a gate for each channel:
//     y = attention(q, k, v) * sigmoid(x W)
#include <tfvk/standard.h>

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    const uint32_t width = layer->settings->heads * layer->settings->d_head;
    const tfvk_tensor y = tfvk_attention(rec, heads);
    const tfvk_tensor gate = tfvk_dense(rec, "attn.gate", x, width, TFVK_INIT_STD);
    return tfvk_mul(rec, y, tfvk_sigmoid(rec, gate));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

TFVK_EXPORT_BLOCK(.name = "gated-attention", .help = "a sigmoid gate on attention's result",
                  .record = record);
