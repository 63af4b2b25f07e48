// A block that runs, and has the fault that its option names: one for each of `tfvk check`'s
// checks, and one for each way to misdeclare a kernel.
#include <tfvk/plugin.h>

#include "shift.comp.h"

enum {
    NONE,
    FINITE,
    WRITTEN,
    REPEATABLE,
    CAUSAL,
    ROWS,
    PADDING,
    DECODING,
    GRADIENTS,
    USED,
    CONSTANTS,
    OUTPUTS,
    BINDINGS,
    CUT_SHORT,
    LATE_LEAK,
    LEAK_PAST_WINDOW,
    FOLDED,
    SHAPES
};

typedef struct constants {
    uint32_t count;
    int32_t offset;
    float scale;
    uint32_t hole;
} constants;

static tfvk_tensor shift(tfvk_rec *rec, tfvk_tensor x, int tokens, float scale)
{
    static tfvk_kernel kernel;
    const int fault = (int)tfvk_option(rec, "fault");
    kernel = (tfvk_kernel){.struct_size = sizeof kernel,
                           .name = "shift",
                           .spirv = shift_spirv,
                           .spirv_size = sizeof shift_spirv - (fault == CUT_SHORT ? 16 : 0),
                           .inputs = fault == BINDINGS ? 0 : 1,
                           .outputs = fault == OUTPUTS ? 2 : 1,
                           .shared_inputs = 0,
                           .constants_size = sizeof(constants) - (fault == CONSTANTS ? 4 : 0)};
    const tfvk_shape shape = tfvk_shape_of(rec, x);
    const constants c = {.count = shape.dims[1] * shape.dims[2],
                         .offset = tokens * (int32_t)shape.dims[2],
                         .scale = fault == PADDING ? scale / (float)shape.dims[1] : scale,
                         .hole = fault == WRITTEN ? 5 : UINT32_MAX};
    tfvk_tensor y[2] = {0};
    tfvk_dispatch(rec,
                  TFVK_DISPATCH(.kernel = &kernel, .inputs = {x}, .outputs = {shape, shape},
                                .constants = &c, .groups = (c.count + 127) / 128),
                  y);
    return y[0];
}

static void forward(tfvk_rec *rec, tfvk_call *call)
{
    call->output = shift(rec, call->inputs[0], tfvk_option(rec, "fault") == CAUSAL ? 1 : -1, 1);
}

static void backward(tfvk_rec *rec, tfvk_call *call)
{
    const int fault = (int)tfvk_option(rec, "fault");
    call->input_gradients[0] =
        shift(rec, call->output_gradient, fault == CAUSAL ? -1 : 1, fault == GRADIENTS ? 0.9F : 1);
}

// The whole batch as one row.
static tfvk_tensor attend_across_rows(tfvk_rec *rec, tfvk_tensor x)
{
    const tfvk_shape shape = tfvk_shape_of(rec, x);
    const tfvk_tensor all =
        tfvk_reshape(rec, x, TFVK_SHAPE(1, shape.dims[0] * shape.dims[1], shape.dims[2]));
    return tfvk_reshape(rec, tfvk_attention(rec, TFVK_ATTENTION(.q = all, .k = all, .v = all)),
                        shape);
}

static tfvk_tensor leak_from(tfvk_rec *rec, tfvk_tensor x, double start)
{
    const tfvk_tensor is_late =
        tfvk_greater_equal(rec, tfvk_positions(rec), tfvk_constant(rec, start));
    return tfvk_add(rec, x, tfvk_mul(rec, is_late, tfvk_token_mean(rec, x)));
}

// Those of all rows.
static tfvk_tensor add_first_tokens(tfvk_rec *rec, tfvk_tensor x)
{
    const tfvk_tensor is_first = tfvk_equal(rec, tfvk_positions(rec), tfvk_constant(rec, 0));
    return tfvk_add(rec, x, tfvk_token_mean(rec, tfvk_mul(rec, is_first, x)));
}

// It asks for no history, so with no fault it decodes by running the prefix again.
static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    static const tfvk_operation honest = {.struct_size = sizeof honest,
                                          .flags = TFVK_MIXES_TOKENS,
                                          .name = "mixer",
                                          .forward = forward,
                                          .backward = backward};
    static const tfvk_operation silent = {.struct_size = sizeof silent,
                                          .flags = 0,
                                          .name = "mixer",
                                          .forward = forward,
                                          .backward = backward};
    static double calls;
    const int fault = (int)tfvk_option(rec, "fault");
    tfvk_tensor x = tfvk_norm(rec, "norm", layer->input);
    if (fault == USED)
        tfvk_param(rec, TFVK_PARAM(.name = "spare", .shape = TFVK_SHAPE(3)));
    if (fault == ROWS)
        x = add_first_tokens(rec, x);
    if (fault == FOLDED)
        x = attend_across_rows(rec, x);
    if (fault == SHAPES)
        x = tfvk_add(rec, layer->input, tfvk_tanh(rec, tfvk_dense(rec, "ffn.up", x, 5, 1)));
    if (fault == LEAK_PAST_WINDOW)
        x = tfvk_attention(rec, TFVK_ATTENTION(.q = x, .k = x, .v = x, .window = 200));
    if (fault == LATE_LEAK || fault == LEAK_PAST_WINDOW)
        x = leak_from(rec, x, fault == LATE_LEAK ? 32 : 200);
    if (fault == REPEATABLE)
        x = tfvk_scale(rec, x, 1 + 1e-6 * ++calls);
    if (fault == FINITE)
        x = tfvk_scale(rec, tfvk_scale(rec, x, 1e30), 1e30);
    return tfvk_apply(rec, fault == DECODING ? &silent : &honest, &x, 1);
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "fault",
                .choices = "none|finite|written|repeatable|causal|rows|padding|decoding|gradients|"
                           "used|constants|outputs|bindings|cut-short|late-leak|leak-past-window|"
                           "folded|shapes"),
};

TFVK_EXPORT_BLOCK(.name = "broken", .options = options, .option_count = 1, .record = record);
