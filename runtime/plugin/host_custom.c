// A plugin's own operations and kernels.
#include "ops/custom.h"
#include "plugin/host.h"

// One use of a custom operation, kept for its backward.
typedef struct application {
    recorder *recorder;
    tfvk_operation operation;
    tfvk_call call;
    uint32_t input_count;
} application;

static void run_callback(application *use, void (*callback)(tfvk_rec *, tfvk_call *))
{
    recorder *r = use->recorder;
    const char *outer = r->graph->scope.custom;
    r->graph->scope.custom = use->operation.name;
    callback(&r->rec, &use->call);
    r->graph->scope.custom = outer;
}

static void backward(void *context, tensor *dy, tensor **dx)
{
    application *use = context;
    if (!use->operation.backward) {
        graph_fail(use->recorder->graph, "operation %s has no backward, so the block cannot train",
                   use->operation.name);
        return;
    }
    use->call.output_gradient = handle_of(dy);
    run_callback(use, use->operation.backward);
    for (uint32_t i = 0; i < use->input_count; i++)
        if (use->call.input_gradients[i].id)
            dx[i] =
                tensor_of(&use->recorder->rec, use->call.input_gradients[i], use->operation.name);
}

tfvk_tensor host_apply(tfvk_rec *rec, const tfvk_operation *custom, const tfvk_tensor *inputs,
                       uint32_t count)
{
    graph *g = recorder_of(rec)->graph;
    application *use = graph_alloc(g, 1, sizeof *use);
    if (!use)
        return handle_of(NULL);
    *use = (application){
        .recorder = recorder_of(rec), .call.struct_size = sizeof use->call, .input_count = count};
    tfvk_error fault;
    host_accepts(rec, READ_SIZED(tfvk_operation, backward, &use->operation, custom, &fault),
                 &fault);
    host_accepts(rec,
                 check_flags("tfvk_operation", use->operation.flags, TFVK_MIXES_TOKENS, &fault),
                 &fault);
    const char *name = use->operation.name;
    if (!name || !use->operation.forward || !inputs || count == 0 || count > TFVK_MAX_OPERANDS)
        return handle_of(graph_fail(
            g, "a custom operation needs a name, a forward and 1 to %d inputs", TFVK_MAX_OPERANDS));

    tensor *tensors[TFVK_MAX_OPERANDS];
    for (uint32_t i = 0; i < count; i++)
        tensors[i] = tensor_of(rec, use->call.inputs[i] = inputs[i], name);
    recorder *r = use->recorder;
    const size_t histories = r->histories;
    if (!graph_failed(g))
        run_callback(use, use->operation.forward);
    if (is_decoding(r) && use->operation.flags & TFVK_MIXES_TOKENS && r->histories == histories)
        r->history->incomplete = true;
    return handle_of(op_custom(g, tensor_of(rec, use->call.output, name), tensors, count,
                               (custom_backward){.call = backward, .context = use}));
}

void host_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *given, tfvk_tensor *outputs)
{
    graph *g = recorder_of(rec)->graph;
    tfvk_dispatch_desc desc;
    tfvk_kernel kernel;
    tfvk_error fault;
    host_accepts(rec, READ_SIZED(tfvk_dispatch_desc, groups, &desc, given, &fault), &fault);
    host_accepts(rec, READ_SIZED(tfvk_kernel, constants_size, &kernel, desc.kernel, &fault),
                 &fault);
    desc.kernel = &kernel;
    if (!outputs || !kernel.name || kernel.inputs > TFVK_MAX_OPERANDS || kernel.outputs == 0 ||
        kernel.outputs > TFVK_MAX_OPERANDS) {
        graph_fail(g, "a kernel needs a name, up to %d inputs and 1 to %d outputs",
                   TFVK_MAX_OPERANDS, TFVK_MAX_OPERANDS);
        return;
    }
    if (!g->scope.custom)
        graph_fail(g, "kernel %s is dispatched outside a custom operation; use tfvk_apply",
                   kernel.name);

    tensor *inputs[TFVK_MAX_OPERANDS] = {0};
    tensor *results[TFVK_MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < kernel.inputs; i++)
        inputs[i] = tensor_of(rec, desc.inputs[i], kernel.name);
    op_dispatch(g, &desc, inputs, results);
    for (uint32_t i = 0; i < kernel.outputs; i++)
        outputs[i] = handle_of(results[i]);
}
