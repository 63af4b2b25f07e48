// Zhou et al., "Value Residual Learning" (2024), in its learnable form. After the first layer,
//     v = lambda_1 v_first + lambda_2 v
#include <tfvk/standard.h>

static tfvk_tensor weigh(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return tfvk_mul(
        rec, x,
        tfvk_param(rec, TFVK_PARAM(.name = name, .shape = TFVK_SHAPE(1), .init = {{.mean = 0.5}})));
}

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    (void)x;
    if (layer->index == 0) {
        tfvk_keep(rec, "v", heads->v);
    } else {
        const tfvk_tensor first = weigh(rec, "attn.lambda_first", tfvk_recall(rec, "v", 0));
        heads->v = tfvk_add(rec, first, weigh(rec, "attn.lambda_own", heads->v));
    }
    return tfvk_attention(rec, heads);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

TFVK_EXPORT_BLOCK(.name = "value-residual", .help = "every layer mixes in the first layer's values",
                  .record = record);
