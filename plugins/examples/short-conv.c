// A layer with no attention: tokens mix through a short causal convolution between two gates,
//     y = out(b * conv(a * v))        with a, b and v from one linear layer.
// tfvk_convolve would do. Here it is a kernel pair, to show how one mixes tokens and decodes.
#include <tfvk/standard.h>

#include "short-conv-backward.comp.h"
#include "short-conv.comp.h"

enum { X, FILTER };
enum { THREADS = 128 };

typedef struct constants {
    uint32_t tokens, kept_tokens, channels, taps;
} constants;

static const tfvk_kernel forward_kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "conv",
    .spirv = short_conv_spirv,
    .spirv_size = sizeof short_conv_spirv,
    .inputs = 2,
    .outputs = 1,
    .shared_inputs = 1 << FILTER,
    .constants_size = sizeof(constants),
};

static const tfvk_kernel backward_kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "conv_backward",
    .spirv = short_conv_backward_spirv,
    .spirv_size = sizeof short_conv_backward_spirv,
    .inputs = 3,
    .outputs = 2,
    .shared_inputs = 1 << FILTER,
    .constants_size = sizeof(constants),
};

static void run(tfvk_rec *rec, const tfvk_kernel *kernel, const tfvk_call *call, tfvk_tensor x,
                tfvk_tensor *outputs)
{
    const tfvk_shape shape = tfvk_shape_of(rec, call->inputs[X]);
    const constants c = {.tokens = shape.dims[1],
                         .kept_tokens = tfvk_shape_of(rec, x).dims[1],
                         .channels = shape.dims[2],
                         .taps = tfvk_shape_of(rec, call->inputs[FILTER]).dims[0]};
    const uint32_t threads = (c.tokens > c.taps ? c.tokens : c.taps) * c.channels;
    tfvk_dispatch(rec,
                  TFVK_DISPATCH(.kernel = kernel,
                                .inputs = {x, call->inputs[FILTER], call->output_gradient},
                                .outputs = {shape, TFVK_SHAPE(shape.dims[0], c.taps, c.channels)},
                                .constants = &c, .groups = (threads + THREADS - 1) / THREADS),
                  outputs);
}

static void forward(tfvk_rec *rec, tfvk_call *call)
{
    run(rec, &forward_kernel, call, tfvk_history(rec, call->inputs[X]), &call->output);
}

// The filter's gradient comes for each batch row, and the runtime sums it.
static void backward(tfvk_rec *rec, tfvk_call *call)
{
    run(rec, &backward_kernel, call, call->inputs[X], call->input_gradients);
}

static const tfvk_operation conv = {
    .struct_size = sizeof(tfvk_operation),
    .flags = TFVK_MIXES_TOKENS,
    .name = "conv",
    .forward = forward,
    .backward = backward,
    .torch = "def forward(x, taps):\n"
             "    earlier = F.pad(x.mT, (len(taps) - 1, 0))\n"
             "    return F.conv1d(earlier, taps.flip(0).T[:, None], groups=x.shape[-1]).mT\n",
};

static tfvk_tensor mix(tfvk_rec *rec, const tfvk_layer *layer, tfvk_tensor x)
{
    const uint32_t d = layer->settings->d_model, taps = (uint32_t)tfvk_option(rec, "taps");
    const tfvk_tensor abv = tfvk_dense(rec, "attn.in", x, 3 * d, TFVK_INIT_STD);
    const tfvk_tensor gated =
        tfvk_mul(rec, tfvk_slice(rec, abv, 0, d), tfvk_slice(rec, abv, 2 * d, d));
    const tfvk_tensor filter =
        tfvk_param(rec, TFVK_PARAM(.name = "attn.filter", .flags = TFVK_PARAM_NO_DECAY,
                                   .shape = TFVK_SHAPE(taps, d), .init = {{.std = 0.5}}));
    const tfvk_tensor mixed = tfvk_apply(rec, &conv, (tfvk_tensor[]){gated, filter}, 2);
    return tfvk_standard_output(rec, layer, "attn.out",
                                tfvk_mul(rec, tfvk_slice(rec, abv, d, d), mixed));
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer, (tfvk_parts){.attention = mix});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "taps", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 64,
                .default_value = "4", .help = "the tokens that the convolution reaches"),
};

TFVK_EXPORT_BLOCK(.name = "short-conv", .help = "a short gated convolution in place of attention",
                  .options = options, .option_count = 1, .record = record);
