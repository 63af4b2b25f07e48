// Yuan et al., "Native Sparse Attention" (2025), as flash-linear-attention has it. Each head has a
// gated sum of three attentions: over the means of blocks of tokens, over the blocks that the first
// weighs most, and over a window. The first block, and the query's own two latest, are always
// chosen.
#include <tfvk/standard.h>

#include <stdlib.h>

// [count]: 0, 1, 2 and so on.
static tfvk_tensor counting(tfvk_rec *rec, uint32_t count)
{
    double *values = calloc(count + 1, sizeof *values);
    for (uint32_t i = 0; values && i < count; i++)
        values[i] = i;
    const tfvk_tensor numbers = tfvk_constants(rec, TFVK_SHAPE(count), values);
    free(values);
    return numbers;
}

static tfvk_tensor choose(tfvk_rec *rec, const tfvk_attention_desc *pooled, uint32_t kv_heads)
{
    tfvk_tensor weights = tfvk_block_weights(rec, pooled), chosen;
    const tfvk_shape shape = tfvk_shape_of(rec, weights);
    const uint32_t b = shape.dims[0], t = shape.dims[1], group = shape.dims[2] / kv_heads,
                   blocks = shape.dims[3];
    weights =
        tfvk_sum(rec, tfvk_reshape(rec, weights, TFVK_SHAPE(b, t * kv_heads, group, blocks)), 2);
    weights = tfvk_reshape(rec, weights, TFVK_SHAPE(b, t, kv_heads, blocks));

    const tfvk_tensor own =
        tfvk_floor_div(rec, tfvk_positions(rec), tfvk_constant(rec, pooled->pool));
    const tfvk_tensor numbers = counting(rec, blocks), one = tfvk_constant(rec, 1);
    const tfvk_tensor behind =
        tfvk_sub(rec, tfvk_reshape(rec, own, TFVK_SHAPE(b, t, 1, 1)), numbers);
    const tfvk_tensor is_latest =
        tfvk_less(rec, tfvk_abs(rec, tfvk_sub(rec, behind, tfvk_constant(rec, 0.5))), one);
    weights = tfvk_select(rec, tfvk_max(rec, is_latest, tfvk_less(rec, numbers, one)),
                          tfvk_constant(rec, group + 1), weights);
    tfvk_top_k(rec, weights, (uint32_t)fmin(tfvk_option(rec, "chosen"), blocks), &chosen);
    return chosen;
}

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    const tfvk_settings *s = layer->settings;
    tfvk_attention_desc branches[] = {*heads, *heads, *heads};
    branches[0].pool = branches[1].block = (uint32_t)tfvk_option(rec, "block");
    branches[1].chosen =
        choose(rec, &branches[0],
               (uint32_t)fmax(tfvk_shape_of(rec, heads->k).dims[2] / (double)s->d_head, 1));
    branches[2].window = (uint32_t)tfvk_option(rec, "window");
    const tfvk_tensor gates =
        tfvk_sigmoid(rec, tfvk_dense(rec, "attn.gates", x, 3 * s->heads, TFVK_INIT_STD));
    tfvk_tensor y = {0};
    for (uint32_t i = 0; i < 3; i++) {
        const tfvk_tensor gate = tfvk_slice(rec, gates, i * s->heads, s->heads);
        const tfvk_tensor term = tfvk_head_scale(rec, tfvk_attention(rec, &branches[i]), gate);
        y = i ? tfvk_add(rec, y, term) : term;
    }
    return y;
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attend = attend});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "block", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 4096,
                .default_value = "64", .help = "tokens in a block"),
    TFVK_OPTION(.name = "chosen", .type = TFVK_OPTION_INTEGER, .min = 3, .max = 1024,
                .default_value = "16", .help = "blocks that a query sees whole"),
    TFVK_OPTION(.name = "window", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1 << 20,
                .default_value = "512", .help = "the latest tokens, which it always sees"),
};

TFVK_EXPORT_BLOCK(.name = "sparse-attention",
                  .help = "attention over pooled blocks, chosen blocks and a window",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
