// Cheng et al., "Conditional Memory via Scalable Lookup" (2026). Before one layer, hashes of the
// last two and three tokens look up a memory e, which is gated by how well it fits x:
//     g = sigmoid(signed_sqrt(RMSNorm(x) . RMSNorm(e W_k) / sqrt(d)))        v = g e W_v
//     x += v + SiLU(dilated_convolution(RMSNorm(v)))
// The authors also merge tokens that differ only in case or spacing, which takes the tokenizer.
#include <tfvk/standard.h>

#include <stdio.h>

enum { LONGEST = 3, HEADS = 4, TABLES = (LONGEST - 1) * HEADS, TAPS = 4 };

static tfvk_tensor remember(tfvk_rec *rec, const tfvk_settings *s)
{
    const uint32_t rows = (uint32_t)ceil(tfvk_option_amount(rec, "rows", s->vocab));
    const tfvk_tensor ids = tfvk_token_ids(rec), modulus = tfvk_constant(rec, 1 << 24);
    tfvk_tensor found[TABLES];
    for (int i = 0; i < TABLES; i++) {
        tfvk_tensor hash = tfvk_hash(rec, tfvk_constant(rec, i), ids, modulus);
        for (int back = 1; back < 2 + i / HEADS; back++)
            hash = tfvk_hash(rec, hash, tfvk_shift(rec, ids, back), modulus);
        char name[64];
        snprintf(name, sizeof name, "engram.table%d", i);
        const tfvk_tensor table = tfvk_param(
            rec,
            TFVK_PARAM(.name = name, .shape = TFVK_SHAPE(rows, (s->d_model + TABLES - 1) / TABLES),
                       .init = {{.std = TFVK_INIT_STD}}, .flags = TFVK_PARAM_NO_DECAY,
                       .lr_scale = 5));
        found[i] = tfvk_lookup(rec, table, tfvk_mod(rec, hash, tfvk_constant(rec, rows)));
    }
    return tfvk_concat(rec, found, TABLES);
}

static tfvk_tensor rms_norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return tfvk_normalize(rec, x, TFVK_NORM(.name = name, .kind = TFVK_NORM_RMS));
}

static tfvk_tensor engram(tfvk_rec *rec, const tfvk_settings *s, tfvk_tensor x)
{
    const uint32_t d = s->d_model;
    const tfvk_tensor memory = remember(rec, s), query = rms_norm(rec, "engram.query_norm", x);
    const tfvk_tensor key =
        rms_norm(rec, "engram.key_norm", tfvk_dense(rec, "engram.key", memory, d, TFVK_INIT_STD));
    const tfvk_tensor fit =
        tfvk_scale(rec, tfvk_channel_sum(rec, tfvk_mul(rec, query, key)), 1 / sqrt(d));
    const tfvk_tensor size = tfvk_max(rec, tfvk_abs(rec, fit), tfvk_constant(rec, 1e-6));
    const tfvk_tensor gate = tfvk_sigmoid(rec, tfvk_mul(rec, fit, tfvk_rsqrt(rec, size)));
    const tfvk_tensor value =
        tfvk_mul(rec, gate, tfvk_dense(rec, "engram.value", memory, d, TFVK_INIT_STD));

    const tfvk_tensor normed = rms_norm(rec, "engram.conv_norm", value);
    const tfvk_tensor taps =
        tfvk_param(rec, TFVK_PARAM(.name = "engram.conv", .shape = TFVK_SHAPE(TAPS * d)));
    tfvk_tensor sum = tfvk_mul(rec, normed, tfvk_slice(rec, taps, 0, d));
    for (uint32_t tap = 1; tap < TAPS; tap++) {
        const tfvk_tensor earlier = tfvk_shift(rec, normed, (int32_t)tap * LONGEST);
        sum = tfvk_add(rec, sum, tfvk_mul(rec, earlier, tfvk_slice(rec, taps, tap * d, d)));
    }
    return tfvk_add(rec, value, tfvk_silu(rec, sum));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    tfvk_layer own = *layer;
    if (layer->index == (layer->settings->layers > 1 ? 1 : 0))
        own.input = tfvk_add(rec, own.input, engram(rec, layer->settings, own.input));
    return tfvk_standard_layer(rec, &own, (tfvk_parts){0});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "rows", .type = TFVK_OPTION_AMOUNT, .default_value = "500%",
                .help = "of each table, as a count or a share of the vocabulary"),
};

TFVK_EXPORT_BLOCK(.name = "engram", .help = "a gated memory of hashed n-grams", .options = options,
                  .option_count = sizeof options / sizeof *options, .record = record);
