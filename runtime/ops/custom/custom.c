#include "ops/custom/custom.h"

#include "base/numbers.h"
#include "ops/ops.h"

// The runtime's share of a plugin's push constants; tfvk/kernel.glsl is the other side.
enum { RUNTIME_PUSH_BYTES = 16, MAX_CONSTANTS_SIZE = sizeof(launch_push) - RUNTIME_PUSH_BYTES };

static const operation dispatch_operation = {.name = "custom", .lower = lower_dispatch};

static tfvk_status check_bindings(const tfvk_kernel *kernel, const spirv_interface *code,
                                  tfvk_error *err)
{
    const uint32_t step = kernel->inputs + kernel->outputs;
    for (uint32_t i = 0; i < 32; i++) {
        const bool output = i >= kernel->inputs && i < step;
        const char *role = output ? "an output" : i == step ? "the step" : "an input";
        if (i > step && code->bindings >> i & 1)
            return FAIL_INPUT(
                err, "its code has binding %u, past its %u inputs, %u outputs and the step", i,
                kernel->inputs, kernel->outputs);
        if (output && !(code->bindings >> i & 1))
            return FAIL_INPUT(err, "binding %u is an output, and its code lacks it", i);
        if (code->bindings >> i & 1 && output == (code->read_only >> i & 1))
            return FAIL_INPUT(err, "binding %u is %s, and its code %s it", i, role,
                              output ? "only reads" : "may write");
    }
    return TFVK_OK;
}

static tfvk_status check_declaration(const tfvk_dispatch_desc *desc, spirv_interface *code,
                                     tfvk_error *err)
{
    const tfvk_kernel *kernel = desc->kernel;
    TRY(spirv_read(kernel->spirv, kernel->spirv_size, code, err));
    TRY(check_bindings(kernel, code, err));
    if (kernel->constants_size > MAX_CONSTANTS_SIZE || (kernel->constants_size && !desc->constants))
        return FAIL_INPUT(err, "its constants are missing, or larger than %d bytes",
                          MAX_CONSTANTS_SIZE);
    const uint32_t own_bytes = MAX(code->push_bytes, RUNTIME_PUSH_BYTES) - RUNTIME_PUSH_BYTES;
    if (own_bytes != kernel->constants_size)
        return FAIL_INPUT(err,
                          "its constants_size is %u, and its code's TFVK_CONSTANTS take %u bytes",
                          kernel->constants_size, own_bytes);
    return desc->groups ? TFVK_OK : FAIL_INPUT(err, "it is dispatched with no workgroups");
}

uint64_t op_dispatch(graph *g, const tfvk_dispatch_desc *desc, tensor *const *inputs,
                     tensor **outputs)
{
    const tfvk_kernel *kernel = desc->kernel;
    dispatch *d = graph_alloc(g, 1, sizeof *d);
    spirv_interface code;
    tfvk_error fault;
    if (d && check_declaration(desc, &code, &fault) != TFVK_OK)
        graph_fail(g, "kernel %s: %s", kernel->name, fault.message);
    if (!d || graph_failed(g))
        return 0;
    *d = (dispatch){
        .shader = {.name = kernel->name, .spirv = kernel->spirv, .spirv_size = kernel->spirv_size},
        .code = code,
        .shared_inputs = kernel->shared_inputs,
        .groups = desc->groups,
        .batch = desc->outputs[0].dims[0],
    };
    if (kernel->constants_size)
        memcpy((char *)&d->push + RUNTIME_PUSH_BYTES, desc->constants, kernel->constants_size);

    node n = {.op = &dispatch_operation,
              .input_count = kernel->inputs,
              .attributes = d,
              .kernel = kernel->name};
    for (uint32_t i = 0; i < kernel->inputs + kernel->outputs && !graph_failed(g); i++) {
        const bool input = i < kernel->inputs;
        const tfvk_shape shape = input ? inputs[i]->shape : desc->outputs[i - kernel->inputs];
        if (input)
            n.inputs[i] = op_make_dense(g, inputs[i]);
        else
            n.outputs[i - kernel->inputs] = graph_dense_tensor(g, shape);
        if (has_batch(d, &n, i) && shape.dims[0] != d->batch)
            graph_fail(g,
                       "kernel %s: operand %u is %s, but the batch is %u; mark an input that has "
                       "no batch in shared_inputs",
                       kernel->name, i, shape_text(shape).text, d->batch);
    }
    graph_add(g, &n);
    for (uint32_t i = 0; i < kernel->outputs && !graph_failed(g); i++)
        outputs[i] = op_reshape(g, n.outputs[i], desc->outputs[i]);
    return code.digest;
}

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const custom_backward *custom = n->attributes;
    custom->call(custom->context, dy[0], dx + 1);
    for (uint32_t i = 1; i < n->input_count; i++)
        if (dx[i])
            dx[i] = op_sum_to(g, dx[i], NULL, n->inputs[i]->shape);
}

static const operation custom_operation = {.name = "custom",
                                           .backward = backward,
                                           .place_outputs = reshape_place_output,
                                           .lower = lower_reshape,
                                           .moved_inputs = 1,
                                           .unread_inputs = ~1U};

tensor *op_custom(graph *g, tensor *result, tensor *const *inputs, uint32_t count,
                  custom_backward backward_call)
{
    if (graph_failed(g))
        return NULL;
    node n = {.op = &custom_operation,
              .inputs = {result},
              .outputs = {graph_tensor(g, result->shape)},
              .attributes = graph_copy(g, &backward_call, sizeof backward_call)};
    memcpy(n.inputs + 1, inputs, count * sizeof(tensor *));
    return graph_add(g, &n);
}
