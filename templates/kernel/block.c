// The standard layer, but for its activation: an operation of its own, with a kernel each way.
// <tfvk/calls.h> has the calls.
#include <tfvk/standard.h>

#include "squared_relu.comp.h"
#include "squared_relu_backward.comp.h"

enum { THREADS = 128 }; // The shaders' local_size_x.

static const tfvk_kernel forward_kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "squared_relu",
    .spirv = squared_relu_spirv,
    .spirv_size = sizeof squared_relu_spirv,
    .inputs = 1,
    .outputs = 1,
    .constants_size = sizeof(uint32_t),
};

static const tfvk_kernel backward_kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "squared_relu_backward",
    .spirv = squared_relu_backward_spirv,
    .spirv_size = sizeof squared_relu_backward_spirv,
    .inputs = 2,
    .outputs = 1,
    .constants_size = sizeof(uint32_t),
};

// A thread for each element of a batch row.
static void run(tfvk_rec *rec, const tfvk_kernel *kernel, const tfvk_call *call, tfvk_tensor *out)
{
    const tfvk_shape shape = tfvk_shape_of(rec, call->inputs[0]);
    const uint32_t count = shape.dims[1] * shape.dims[2];
    tfvk_dispatch(rec,
                  TFVK_DISPATCH(.kernel = kernel,
                                .inputs = {call->inputs[0], call->output_gradient},
                                .outputs = {shape}, .constants = &count,
                                .groups = (count + THREADS - 1) / THREADS),
                  out);
}

static void forward(tfvk_rec *rec, tfvk_call *call)
{
    run(rec, &forward_kernel, call, &call->output);
}

static void backward(tfvk_rec *rec, tfvk_call *call)
{
    run(rec, &backward_kernel, call, &call->input_gradients[0]);
}

static const tfvk_operation squared_relu = {
    .struct_size = sizeof(tfvk_operation),
    .name = "squared_relu",
    .forward = forward,
    .backward = backward,
};

static tfvk_tensor ffn(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const tfvk_tensor up = tfvk_dense(rec, "ffn.up", x, layer->settings->d_ff, TFVK_INIT_STD);
    return tfvk_standard_output(rec, layer, "ffn.down", tfvk_apply(rec, &squared_relu, &up, 1));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.ffn = ffn});
}

TFVK_EXPORT_BLOCK(.name = "@NAME@", .help = "attention, and an FFN with a squared ReLU",
                  .record = record);
