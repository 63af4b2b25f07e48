// Xie et al., "mHC: Manifold-Constrained Hyper-Connections" (2025), with DeepSeek-V4's order of
// steps. Each token has n residual streams X [n, d_model], and each part F of a layer does
//     X = H_mix^T X + H_post F(H_pre X)
// The three H come from RMSNorm(X). Sinkhorn's steps make the rows and columns of H_mix sum to 1.
#include <tfvk/standard.h>

#include <stdio.h>

#define EPSILON 1e-6
enum { MAX_STREAMS = 16 };

static tfvk_tensor declare(tfvk_rec *rec, const char *part, const char *kind, tfvk_shape shape,
                           tfvk_init init)
{
    char name[64];
    snprintf(name, sizeof name, "hyper.%s.%s", part, kind);
    return tfvk_param(rec, TFVK_PARAM(.name = name, .shape = shape, .init = {init}));
}

// [batch, length, n * (2 + n)]: the logits of H_pre, H_post and H_mix, each with its own small
// gain.
static tfvk_tensor logits_of(tfvk_rec *rec, const char *part, tfvk_tensor streams)
{
    const tfvk_shape shape = tfvk_shape_of(rec, streams);
    const uint32_t n = shape.dims[2], width = n * shape.dims[3], count = n * (2 + n);
    tfvk_tensor x = tfvk_reshape(rec, streams, TFVK_SHAPE(shape.dims[0], shape.dims[1], width));
    x = tfvk_normalize(rec, x, TFVK_NORM(.kind = TFVK_NORM_RMS));
    x = tfvk_linear(
        rec, x,
        declare(rec, part, "weight", TFVK_SHAPE(count, width), (tfvk_init){.std = TFVK_INIT_STD}),
        (tfvk_tensor){0});
    const tfvk_tensor gains = declare(rec, part, "gains", TFVK_SHAPE(3), (tfvk_init){.mean = 0.01});
    double owners[MAX_STREAMS * (2 + MAX_STREAMS)];
    for (uint32_t i = 0; i < count; i++)
        owners[i] = (i >= n) + (i >= 2 * n);
    x = tfvk_mul(rec, x, tfvk_gather(rec, gains, tfvk_constants(rec, TFVK_SHAPE(count), owners)));
    return tfvk_add(rec, x, declare(rec, part, "bias", TFVK_SHAPE(count), (tfvk_init){0}));
}

static tfvk_tensor sinkhorn(tfvk_rec *rec, tfvk_tensor logits)
{
    const tfvk_tensor epsilon = tfvk_constant(rec, EPSILON);
    tfvk_tensor h = tfvk_exp(rec, logits);
    h = tfvk_add(rec, tfvk_div(rec, h, tfvk_sum(rec, h, -1)), epsilon);
    for (int pass = 1; pass < 2 * (int)tfvk_option(rec, "steps"); pass++)
        h = tfvk_div(rec, h, tfvk_add(rec, tfvk_sum(rec, h, pass % 2 ? -2 : -1), epsilon));
    return h;
}

static tfvk_tensor connect(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor streams, bool is_ffn)
{
    const tfvk_shape flat = tfvk_shape_of(rec, layer->input);
    const uint32_t b = flat.dims[0], t = flat.dims[1], n = tfvk_shape_of(rec, streams).dims[2];
    const tfvk_tensor z = logits_of(rec, is_ffn ? "ffn" : "attn", streams);
    tfvk_tensor pre = tfvk_sigmoid(rec, tfvk_slice(rec, z, 0, n));
    pre =
        tfvk_reshape(rec, tfvk_add(rec, pre, tfvk_constant(rec, EPSILON)), TFVK_SHAPE(b, t, 1, n));
    const tfvk_tensor post =
        tfvk_reshape(rec, tfvk_scale(rec, tfvk_sigmoid(rec, tfvk_slice(rec, z, n, n)), 2),
                     TFVK_SHAPE(b, t, n, 1));
    tfvk_tensor mix = tfvk_reshape(rec, tfvk_slice(rec, z, 2 * n, n * n), TFVK_SHAPE(b, t, n, n));
    mix = tfvk_transpose(rec, sinkhorn(rec, mix), -2, -1);

    tfvk_tensor y = tfvk_norm(rec, is_ffn ? "norm2" : "norm1",
                              tfvk_reshape(rec, tfvk_matmul(rec, pre, streams), flat));
    y = is_ffn ? tfvk_standard_ffn(rec, layer, y, NULL)
               : tfvk_standard_attention(rec, layer, y, NULL);
    y = tfvk_matmul(rec, post, tfvk_reshape(rec, y, TFVK_SHAPE(b, t, 1, flat.dims[2])));
    return tfvk_add(rec, y, tfvk_matmul(rec, mix, streams));
}

// The streams start as copies of the embedding. A layer's result is their sum, which only the head
// reads.
static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const tfvk_shape flat = tfvk_shape_of(rec, layer->input);
    const uint32_t b = flat.dims[0], t = flat.dims[1], d = flat.dims[2],
                   n = (uint32_t)tfvk_option(rec, "streams");
    tfvk_tensor streams =
        layer->index ? tfvk_recall(rec, "streams", layer->index - 1)
                     : tfvk_broadcast(rec, tfvk_reshape(rec, layer->input, TFVK_SHAPE(b, t, 1, d)),
                                      TFVK_SHAPE(b, t, n, d));
    streams = connect(rec, layer, connect(rec, layer, streams, false), true);
    return tfvk_reshape(rec, tfvk_sum(rec, tfvk_keep(rec, "streams", streams), 2), flat);
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "streams", .type = TFVK_OPTION_INTEGER, .min = 1, .max = MAX_STREAMS,
                .default_value = "4", .help = "residual streams"),
    TFVK_OPTION(.name = "steps", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 64,
                .default_value = "20", .help = "of Sinkhorn's"),
};

TFVK_EXPORT_BLOCK(.name = "hyper-connections",
                  .help = "several residual streams, mixed by doubly stochastic matrices",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .record = record);
