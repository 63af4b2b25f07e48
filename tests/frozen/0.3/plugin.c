// A plugin as one was written for 0.3. It makes the calls, and sets the fields, that 0.2 lacked,
// but for those in stateful.c.
#include "tfvk/recurrent.h"

static tfvk_tensor drawn(tfvk_rec *rec, const char *name, tfvk_shape shape, uint32_t flags)
{
    return tfvk_param(rec, TFVK_PARAM(.flags = flags, .name = name, .shape = shape,
                                      .init = {{.std = 0.3}}, .lr_scale = 2));
}

static tfvk_tensor attend(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x,
                          tfvk_attention_desc *heads)
{
    const uint32_t count = layer->settings->heads;
    const tfvk_tensor gate = tfvk_sigmoid(rec, tfvk_dense(rec, "attn.gate", x, count, 0.3));
    tfvk_attention_desc pooled = *heads, chosen = *heads;
    pooled.pool = chosen.block = 2;
    tfvk_top_k(rec, tfvk_block_weights(rec, &pooled), 1, &chosen.chosen);
    heads->key_bias = gate;
    heads->segments = tfvk_documents(rec);
    const tfvk_tensor remembered = tfvk_recurrence(
        rec, TFVK_RECURRENCE(.q = heads->q, .k = heads->k, .v = heads->v, .beta = gate,
                             .log_decay = tfvk_log_decay(rec, gate, count), .heads = count,
                             .unit_keys = 1, .scale = 0.5));
    const tfvk_tensor sparse =
        tfvk_add(rec, tfvk_attention(rec, &pooled), tfvk_attention(rec, &chosen));
    return tfvk_add(rec, tfvk_attention(rec, heads),
                    tfvk_head_scale(rec, tfvk_add(rec, sparse, remembered), gate));
}

static tfvk_tensor hashed(tfvk_rec *rec, tfvk_tensor x)
{
    const tfvk_shape shape = tfvk_shape_of(rec, x);
    const tfvk_tensor ids =
        tfvk_hash(rec, tfvk_token_ids(rec), tfvk_positions(rec), tfvk_constant(rec, 7));
    const tfvk_tensor rows = tfvk_reshape(
        rec, tfvk_lookup(rec, drawn(rec, "table", TFVK_SHAPE(7, shape.dims[2]), 0), ids),
        TFVK_SHAPE(shape.dims[0], shape.dims[1], 2, shape.dims[2] / 2));
    const tfvk_tensor products = tfvk_matmul(rec, rows, tfvk_transpose(rec, rows, -1, -2));
    const tfvk_tensor sums =
        tfvk_reshape(rec, tfvk_sum(rec, products, -1), TFVK_SHAPE(shape.dims[0], shape.dims[1], 2));
    const tfvk_tensor fixed = drawn(rec, "fixed", TFVK_SHAPE(2), TFVK_PARAM_FROZEN);
    return tfvk_head_scale(rec, tfvk_running_mean(rec, x), tfvk_mul(rec, sums, fixed));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    tfvk_layer own = *layer;
    own.output_std = 0.1;
    const tfvk_tensor y = tfvk_standard_layer(rec, &own, (tfvk_parts){.attend = attend});
    const tfvk_tensor weight = layer->index ? tfvk_head_weight(rec) : tfvk_embedding_table(rec);
    const tfvk_tensor loss = tfvk_cross_entropy(rec, y, weight, tfvk_targets(rec, 1));
    tfvk_add_loss(rec,
                  tfvk_mul(rec, tfvk_scale(rec, tfvk_step(rec), tfvk_option(rec, "weight")), loss));
    return tfvk_add(rec, y, hashed(rec, y));
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "weight", .type = TFVK_OPTION_NUMBER, .min = 0, .max = 1,
                .default_value = "0.01", .earlier_value = "0",
                .help = "of its loss, for each step"),
};

TFVK_EXPORT_BLOCK(.name = "frozen-3", .help = "from 0.3", .record = record, .options = options,
                  .option_count = 1, .revision = 1);
