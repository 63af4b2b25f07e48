// A plugin for 0.3 whose own kernel keeps a state in decoding, and has a twin in PyTorch.
#include "tfvk/standard.h"

#include "total.comp.h"

static const tfvk_kernel kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "total",
    .spirv = total_spirv,
    .spirv_size = sizeof total_spirv,
    .inputs = 2,
    .outputs = 2,
    .constants_size = 3 * sizeof(uint32_t),
};

static tfvk_tensor add_up(tfvk_rec *rec, tfvk_tensor x, bool backward)
{
    const tfvk_shape shape = tfvk_shape_of(rec, x), row = TFVK_SHAPE(shape.dims[0], shape.dims[2]);
    const uint32_t constants[] = {shape.dims[1], shape.dims[2], backward};
    const tfvk_tensor first = backward ? x : tfvk_state(rec, row); // Backward does not read it.
    tfvk_tensor outputs[2];
    tfvk_dispatch(rec,
                  TFVK_DISPATCH(.kernel = &kernel, .inputs = {x, first}, .outputs = {shape, row},
                                .constants = constants, .groups = shape.dims[2]),
                  outputs);
    if (!backward)
        tfvk_set_state(rec, outputs[1]);
    return outputs[0];
}

static void forward(tfvk_rec *rec, tfvk_call *call)
{
    call->output = add_up(rec, call->inputs[0], false);
}

static void backward(tfvk_rec *rec, tfvk_call *call)
{
    call->input_gradients[0] = add_up(rec, call->output_gradient, true);
}

static const tfvk_operation total = {
    .struct_size = sizeof(tfvk_operation),
    .flags = TFVK_MIXES_TOKENS,
    .name = "total",
    .forward = forward,
    .backward = backward,
    .torch = "def forward(x):\n"
             "    is_real = run.is_real[..., None]\n"
             "    return (x * is_real).cumsum(1) * is_real\n",
};

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    const tfvk_tensor y = tfvk_standard_layer(rec, layer, (tfvk_parts){0});
    return tfvk_add(rec, y, tfvk_scale(rec, tfvk_apply(rec, &total, &y, 1), 0.1));
}

TFVK_EXPORT_BLOCK(.name = "stateful", .help = "from 0.3", .record = record);
