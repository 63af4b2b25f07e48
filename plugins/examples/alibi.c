// Press et al., "Train Short, Test Long" (2021). The model has no other positions than
//     score = q . k / sqrt(d_head) - slope * distance
#include <tfvk/standard.h>

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    (void)layer, (void)x;
    heads->alibi = true;
    return tfvk_attention(rec, heads);
}

static void reshape(tfvk_rec *rec, tfvk_settings *settings)
{
    if (settings->positions != TFVK_POSITIONS_NONE)
        tfvk_note(rec, "ALiBi takes the place of the positions that were set");
    settings->positions = TFVK_POSITIONS_NONE;
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

TFVK_EXPORT_BLOCK(.name = "alibi", .help = "scores fall with distance, in place of positions",
                  .reshape = reshape, .record = record);
