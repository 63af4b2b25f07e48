// A plugin as one was written for 0.1. It makes every call, and sets every field.
#include "tfvk/plugin.h"

#include "average.comp.h"

static void average(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor like, uint32_t backward,
                    tfvk_tensor *out)
{
    static const tfvk_kernel kernel = {
        sizeof kernel, "average", average_spirv, sizeof average_spirv, 1, 1, 0, 16};
    const tfvk_shape shape = tfvk_shape_of(rec, like);
    const uint32_t constants[] = {shape.dims[1], tfvk_shape_of(rec, x).dims[1], shape.dims[2],
                                  backward};
    tfvk_dispatch(rec,
                  TFVK_DISPATCH(.kernel = &kernel, .inputs = {x}, .outputs = {shape},
                                .constants = constants, .groups = shape.dims[1]),
                  out);
}

static void forward(tfvk_rec *rec, tfvk_call *call)
{
    call->saved[0] = call->inputs[0];
    average(rec, tfvk_history(rec, call->inputs[0]), call->inputs[0], 0, &call->output);
}

static void backward(tfvk_rec *rec, tfvk_call *call)
{
    average(rec, call->output_gradient, call->saved[0], 1, &call->input_gradients[0]);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    static const tfvk_operation mixing = {sizeof mixing, TFVK_MIXES_TOKENS, "average", forward,
                                          backward};
    const tfvk_settings *s = layer->settings;
    const uint32_t d = s->d_model;
    if (s->heads * s->d_head != d || d > 64 || d % 2)
        tfvk_fail(rec, "it needs an even d_model of up to 64, not %u", d);
    const tfvk_tensor x = layer->input, n = tfvk_norm(rec, "norm", x);
    const tfvk_tensor other = layer->encoded.id ? layer->encoded : n;
    const tfvk_tensor weight = tfvk_param(
        rec, TFVK_PARAM(.flags = TFVK_PARAM_NO_DECAY, .name = "attn.q", .shape = TFVK_SHAPE(d, d),
                        .init = {{d / 2, 0, 0.1}, {0, 0.01, 0}}));
    const tfvk_tensor heads = tfvk_attention(
        rec, TFVK_ATTENTION(.q = tfvk_linear(rec, n, weight, (tfvk_tensor){0}), .k = other,
                            .v = other, .cross = layer->encoded.id != 0));
    const tfvk_tensor halves[] = {tfvk_slice(rec, heads, d / 2, d / 2),
                                  tfvk_slice(rec, tfvk_apply(rec, &mixing, &n, 1), 0, d / 2)};
    const tfvk_tensor mixed = tfvk_reshape(rec, tfvk_concat(rec, halves, 2), tfvk_shape_of(rec, x));
    const tfvk_tensor gate = tfvk_activate(
        rec, tfvk_dense(rec, "ffn.up", n, tfvk_activation_inputs(s->activation, d), 0.1),
        s->activation);
    return tfvk_add(rec, x,
                    tfvk_dropout(rec, tfvk_scale(rec, tfvk_mul(rec, gate, mixed),
                                                 tfvk_option(rec, "gain") / (1 + layer->index))));
}

static void reshape(tfvk_rec *rec, tfvk_settings *settings)
{
    const double whole = (double)tfvk_count(rec, settings);
    settings->layers += tfvk_option_amount(rec, "budget", whole) > whole;
    tfvk_note(rec, "%u layers", settings->layers);
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.type = TFVK_OPTION_NUMBER, .name = "gain", .help = "", .default_value = "0.5",
                .min = 0, .max = 2),
    TFVK_OPTION(.type = TFVK_OPTION_AMOUNT, .name = "budget", .default_value = "150%"),
    TFVK_OPTION(.type = TFVK_OPTION_CHOICE, .name = "unread", .choices = "a|b"),
};

TFVK_EXPORT_BLOCK(.name = "frozen", .help = "from 0.1", .options = options, .option_count = 3,
                  .reshape = reshape, .record = record);
