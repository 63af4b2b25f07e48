// The shaping of attention, as a custom operation with a kernel each way.
#include "shaping.h"

#include "shaping.comp.h"
#include "shaping_backward.comp.h"

enum { V, ATTENDED, WEIGHTS };
enum { QUADS_PER_GROUP = 8 };

typedef struct constants {
    uint32_t tokens, quads, heads, d_head;
    uint32_t kept_tokens; // Of v, which in decoding has the earlier ones too.
} constants;

static const tfvk_kernel forward_kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "shaping",
    .spirv = shaping_spirv,
    .spirv_size = sizeof shaping_spirv,
    .inputs = 3,
    .outputs = 1,
    .shared_inputs = 1 << WEIGHTS,
    .constants_size = sizeof(constants),
};

static const tfvk_kernel backward_kernel = {
    .struct_size = sizeof(tfvk_kernel),
    .name = "shaping_backward",
    .spirv = shaping_backward_spirv,
    .spirv_size = sizeof shaping_backward_spirv,
    .inputs = 4,
    .outputs = 3,
    .shared_inputs = 1 << WEIGHTS,
    .constants_size = sizeof(constants),
};

// The kernels move four channels at a time, so any other width is filled up with spare ones.
static tfvk_tensor in_whole_quads(tfvk_rec *rec, tfvk_tensor x)
{
    while (x.id && tfvk_shape_of(rec, x).dims[2] % 4)
        x = tfvk_concat(rec, (tfvk_tensor[]){x, tfvk_slice(rec, x, 0, 1)}, 2);
    return x;
}

// The kernels' operands are laid out so that the forward one takes the first of each.
static void run(tfvk_rec *rec, const tfvk_kernel *kernel, const tfvk_call *call, tfvk_tensor v,
                tfvk_tensor *outputs)
{
    const uint32_t channels = tfvk_shape_of(rec, call->inputs[V]).dims[2];
    const uint32_t heads = tfvk_shape_of(rec, call->inputs[WEIGHTS]).dims[0] / 3;
    if (heads == 0)
        return;
    const tfvk_tensor attended = in_whole_quads(rec, call->inputs[ATTENDED]);
    const tfvk_tensor dy = in_whole_quads(rec, call->output_gradient);
    const tfvk_shape shape = tfvk_shape_of(rec, attended);
    const constants sizes = {.tokens = shape.dims[1],
                             .quads = shape.dims[2] / 4,
                             .heads = heads,
                             .d_head = channels / heads,
                             .kept_tokens = tfvk_shape_of(rec, v).dims[1]};
    tfvk_dispatch(
        rec,
        TFVK_DISPATCH(.kernel = kernel, .inputs = {v, attended, call->inputs[WEIGHTS], dy},
                      .outputs = {shape, shape, TFVK_SHAPE(shape.dims[0], 3 * heads, sizes.d_head)},
                      .constants = &sizes,
                      .groups = (sizes.quads + QUADS_PER_GROUP - 1) / QUADS_PER_GROUP),
        outputs);
    for (uint32_t i = 0; i < kernel->outputs && i < WEIGHTS; i++)
        outputs[i] = tfvk_slice(rec, outputs[i], 0, channels);
}

static void forward(tfvk_rec *rec, tfvk_call *call)
{
    run(rec, &forward_kernel, call, tfvk_history(rec, in_whole_quads(rec, call->inputs[V])),
        &call->output);
}

// The weights' gradient comes for each batch row and channel, and the runtime sums it.
static void backward(tfvk_rec *rec, tfvk_call *call)
{
    run(rec, &backward_kernel, call, in_whole_quads(rec, call->inputs[V]), call->input_gradients);
}

static const tfvk_operation shaping = {
    .struct_size = sizeof(tfvk_operation),
    .flags = TFVK_MIXES_TOKENS,
    .name = "shaping",
    .forward = forward,
    .backward = backward,
};

tfvk_tensor shape_attention(tfvk_rec *rec, tfvk_tensor v, tfvk_tensor attended, tfvk_tensor weights)
{
    const tfvk_shape column = TFVK_SHAPE(tfvk_shape_of(rec, weights).dims[0], 1);
    const tfvk_tensor inputs[] = {
        [V] = v, [ATTENDED] = attended, [WEIGHTS] = tfvk_reshape(rec, weights, column)};
    return tfvk_apply(rec, &shaping, inputs, sizeof inputs / sizeof *inputs);
}
