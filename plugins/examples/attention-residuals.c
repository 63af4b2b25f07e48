// Kimi Team, "Attention Residuals" (2026), in its block form. The layers make a few groups, and the
// outputs of a group's parts are summed. A part reads, of the embedding and those sums v[i],
//     the sum over i of softmax(query . RMSNorm(v[i])) v[i]
// Its query starts at zero, so it first reads their mean.
#include <tfvk/standard.h>

#include <stdio.h>

enum { MAX_GROUPS = 64 };

typedef struct sources {
    tfvk_tensor values[MAX_GROUPS + 1];
    uint32_t count;
} sources;

static tfvk_tensor read_sources(tfvk_rec *rec, const char *part, const sources *from)
{
    if (from->count == 1)
        return from->values[0];
    char query_name[64], gain_name[64];
    snprintf(query_name, sizeof query_name, "residual.%s.query", part);
    snprintf(gain_name, sizeof gain_name, "residual.%s.gain", part);
    const tfvk_shape shape = TFVK_SHAPE(tfvk_shape_of(rec, from->values[0]).dims[2]);
    tfvk_tensor query = tfvk_param(rec, TFVK_PARAM(.name = query_name, .shape = shape));
    query = tfvk_mul(
        rec, query,
        tfvk_param(rec, TFVK_PARAM(.name = gain_name, .shape = shape, .init = {{.mean = 1}})));
    tfvk_tensor scores[MAX_GROUPS + 1], y = {0};
    for (uint32_t i = 0; i < from->count; i++) {
        const tfvk_tensor v = from->values[i],
                          squares = tfvk_channel_mean(rec, tfvk_mul(rec, v, v));
        const tfvk_tensor inverse_rms =
            tfvk_rsqrt(rec, tfvk_add(rec, squares, tfvk_constant(rec, 1e-6)));
        scores[i] = tfvk_mul(rec, inverse_rms, tfvk_channel_sum(rec, tfvk_mul(rec, v, query)));
    }
    const tfvk_tensor weights = tfvk_softmax(rec, tfvk_concat(rec, scores, from->count));
    for (uint32_t i = 0; i < from->count; i++) {
        const tfvk_tensor term = tfvk_mul(rec, from->values[i], tfvk_slice(rec, weights, i, 1));
        y = i ? tfvk_add(rec, y, term) : term;
    }
    return y;
}

// A layer's result is its group's sum so far, and the last layer's is what the head reads.
static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const uint32_t layers = layer->settings->layers,
                   size = (uint32_t)ceil(layers / fmax(tfvk_option(rec, "groups"), 1));
    sources from = {0};
    tfvk_keep(rec, "input", layer->input);
    for (uint32_t first = 0; first < layer->index; first += size)
        from.values[from.count++] = tfvk_recall(rec, "input", first);
    from.values[from.count++] = layer->input;

    tfvk_tensor y = tfvk_standard_attention(
        rec, layer, tfvk_norm(rec, "norm1", read_sources(rec, "attn", &from)), NULL);
    if (layer->index % size == 0)
        from.count++;
    else
        y = tfvk_add(rec, layer->input, y);
    from.values[from.count - 1] = y;
    y = tfvk_add(rec, y,
                 tfvk_standard_ffn(rec, layer,
                                   tfvk_norm(rec, "norm2", read_sources(rec, "ffn", &from)), NULL));
    from.values[from.count - 1] = y;
    return layer->index + 1 == layers ? read_sources(rec, "head", &from) : y;
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "groups", .type = TFVK_OPTION_INTEGER, .min = 1, .max = MAX_GROUPS,
                .default_value = "8", .help = "the most groups that the layers make"),
};

TFVK_EXPORT_BLOCK(.name = "attention-residuals",
                  .help = "attention over earlier layers in place of the residual sum",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
