#include "gemma.h"

tfvk_tensor gemma_attention(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                            attention_style style)
{
    const double scalar = tfvk_option(rec, "query_pre_attn_scalar");
    style.scale = scalar > 0 && scalar != layer->settings->d_head ? 1 / sqrt(scalar) : 0;
    style.qkv_bias = style.out_bias = is_on(rec, "attention_bias");
    return tfvk_norm(rec, "attn.norm", grouped_attention(rec, layer, x, style));
}

tfvk_tensor gemma_ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    return tfvk_norm(rec, "ffn.norm", gated_ffn(rec, layer, x, false));
}

tfvk_tensor gemma_embedded(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_scale(rec, spare_padding(rec, layer), sqrt(layer->settings->d_model));
}

tfvk_tensor gemma_logits(tfvk_rec *rec, const tfvk_layer *layer)
{
    const double cap = tfvk_option(rec, "final_logit_softcapping");
    return cap > 0 ? tfvk_scale(rec, tfvk_tanh(rec, tfvk_scale(rec, layer->input, 1 / cap)), cap)
                   : layer->input;
}
