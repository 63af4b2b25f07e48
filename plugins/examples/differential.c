// Ye et al., "Differential Transformer" (2024). Half as many heads each have two softmaxes:
//     y = RMSNorm((softmax(q1 k1) - lambda softmax(q2 k2)) v) * (1 - lambda_init)
//     lambda = exp(lambda_q1 . lambda_k1) - exp(lambda_q2 . lambda_k2) + lambda_init
#include <tfvk/standard.h>

static tfvk_tensor exp_of_dot(tfvk_rec *rec, const char *first, const char *second, uint32_t size)
{
    const tfvk_tensor a = tfvk_param(
        rec, TFVK_PARAM(.name = first, .shape = TFVK_SHAPE(size), .init = {{.std = 0.1}}));
    const tfvk_tensor b = tfvk_param(
        rec, TFVK_PARAM(.name = second, .shape = TFVK_SHAPE(size), .init = {{.std = 0.1}}));
    return tfvk_exp(rec, tfvk_channel_sum(rec, tfvk_mul(rec, a, b)));
}

// The first half of q and k is q1 and k1. Each head of v is twice as wide as theirs.
static tfvk_tensor attend_half(tfvk_rec *rec, tfvk_attention_desc heads, uint32_t half)
{
    const uint32_t width = tfvk_shape_of(rec, heads.q).dims[2] / 2;
    heads.q = tfvk_slice(rec, heads.q, half * width, width);
    heads.k = tfvk_slice(rec, heads.k, half * width, width);
    return tfvk_attention(rec, &heads);
}

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    (void)x;
    const tfvk_settings *s = layer->settings;
    if (s->heads % 2)
        tfvk_fail(rec, "it pairs the heads, so it needs an even number of them, not %u", s->heads);
    const double lambda_init = 0.8 - 0.6 * exp(-0.3 * layer->index);
    const tfvk_tensor raised = exp_of_dot(rec, "attn.lambda_q1", "attn.lambda_k1", s->d_head);
    const tfvk_tensor lowered = exp_of_dot(rec, "attn.lambda_q2", "attn.lambda_k2", s->d_head);
    const tfvk_tensor lambda =
        tfvk_add(rec, tfvk_sub(rec, raised, lowered), tfvk_constant(rec, lambda_init));

    const tfvk_tensor first = attend_half(rec, *heads, 0), second = attend_half(rec, *heads, 1);
    tfvk_tensor y = tfvk_sub(rec, first, tfvk_mul(rec, lambda, second));
    y = tfvk_normalize(
        rec, y, TFVK_NORM(.name = "attn.norm", .kind = TFVK_NORM_RMS, .heads = s->heads / 2));
    return tfvk_scale(rec, y, 1 - lambda_init);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

TFVK_EXPORT_BLOCK(.name = "differential", .help = "the difference of two attention maps",
                  .record = record);
