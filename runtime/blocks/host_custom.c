// A plugin's own operations and kernels.
#include "blocks/host.h"
#include "compiler/codegen/compile.h"
#include "ops/custom/custom.h"

enum { MAX_GLSL_BYTES = 1 << 20 };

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
    call c = call_start(&use->recorder->rec, use->operation.name);
    for (uint32_t i = 0; i < use->input_count; i++)
        dx[i] = call_optional(&c, use->call.input_gradients[i]);
}

// The backward pass calls it only later, and a block may be named without one.
static void digest_backward(application *use, const tensor *result)
{
    recorder *r = use->recorder;
    tensor *dy = graph_tensor(r->graph, result->shape), *dx[TFVK_MAX_OPERANDS] = {0};
    set_lineage(r, dy, (lineage){.hash = ~lineage_of(r, result).hash});
    backward(use, dy, dx);
    ARRAY_EACH (gradient, dx, use->input_count)
        r->digest = mix_hashes(r->digest, lineage_of(r, *gradient).hash);
}

static const char *copy_name(graph *g, const char *name)
{
    return name ? graph_copy(g, name, strlen(name) + 1) : NULL;
}

tfvk_tensor host_apply(tfvk_rec *rec, const tfvk_operation *custom, const tfvk_tensor *inputs,
                       uint32_t count)
{
    call c = call_start(rec, "apply");
    recorder *r = c.recorder;
    graph *g = c.graph;
    application *use = graph_alloc(g, 1, sizeof *use);
    if (!use)
        return call_end(&c, NULL);
    *use = (application){.recorder = r, .call.struct_size = sizeof use->call, .input_count = count};
    tfvk_error fault;
    call_accepts(&c, READ_SIZED(tfvk_operation, backward, &use->operation, custom, &fault), &fault);
    call_accepts(&c, check_flags("tfvk_operation", use->operation.flags, TFVK_MIXES_TOKENS, &fault),
                 &fault);
    c.name = use->operation.name = copy_name(g, use->operation.name);
    if (!c.name || !use->operation.forward || !inputs || count == 0 || count > TFVK_MAX_OPERANDS)
        return call_end(
            &c, graph_fail(g, "a custom operation needs a name, a forward and 1 to %d inputs",
                           TFVK_MAX_OPERANDS));

    tensor *tensors[TFVK_MAX_OPERANDS];
    for (uint32_t i = 0; i < count; i++)
        tensors[i] = call_tensor(&c, use->call.inputs[i] = inputs[i]);
    const size_t cached = r->cached;
    if (!graph_failed(g))
        run_callback(use, use->operation.forward);
    if (r->state)
        graph_fail(g, "operation %s asks for a state, and never sets it", c.name);
    c.too_late |= graph_failed(g); // A call inside it has said what failed.
    if (is_decoding(r) && use->operation.flags & TFVK_MIXES_TOKENS && r->cached == cached)
        r->cache->incomplete = true;
    tensor *result = call_tensor(&c, use->call.output);
    if (result && r->digests_backward && use->operation.backward)
        digest_backward(use, result);
    return call_end(&c, op_custom(g, result, tensors, count,
                                  (custom_backward){.call = backward, .context = use}));
}

static tfvk_status compile_text(graph *g, tfvk_kernel *kernel, tfvk_error *err)
{
    if (kernel->spirv || strnlen(kernel->glsl, MAX_GLSL_BYTES + 1) > MAX_GLSL_BYTES)
        return FAIL_INPUT(err, "it has both SPIR-V and GLSL, or more than 1 MiB of GLSL");
    bytes code;
    TRY_IN(compile_plugin_kernel(kernel->glsl, &g->memory, &code, err), err,
           "cannot compile its GLSL");
    kernel->spirv = (const uint32_t *)code.data;
    kernel->spirv_size = code.size;
    return TFVK_OK;
}

void host_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *given, tfvk_tensor *outputs)
{
    call c = call_start(rec, "dispatch");
    graph *g = c.graph;
    tfvk_dispatch_desc desc;
    tfvk_kernel kernel;
    tfvk_error fault;
    call_accepts(&c, READ_SIZED(tfvk_dispatch_desc, groups, &desc, given, &fault), &fault);
    call_accepts(&c, READ_SIZED(tfvk_kernel, constants_size, &kernel, desc.kernel, &fault), &fault);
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
    if (kernel.glsl && !graph_failed(g) && compile_text(g, &kernel, &fault) != TFVK_OK)
        graph_fail(g, "kernel %s: %s", kernel.name, fault.message);

    tensor *inputs[TFVK_MAX_OPERANDS] = {0};
    tensor *results[TFVK_MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < kernel.inputs; i++)
        inputs[i] = call_tensor(&c, desc.inputs[i]);
    kernel.name = copy_name(g, kernel.name);
    const uint64_t digest = op_dispatch(g, &desc, inputs, results);
    call_bytes(&c, &digest, sizeof digest);
    c.recorder->digest =
        mix_hashes(c.recorder->digest, (uint64_t)desc.groups << 32 | kernel.shared_inputs);
    if (!graph_failed(g))
        call_bytes(&c, desc.constants, kernel.constants_size);
    for (uint32_t i = 0; i < kernel.outputs; i++, c.too_late = graph_failed(g)) {
        call_number(&c, "output", i);
        outputs[i] = call_end(&c, results[i]);
    }
}

tfvk_tensor host_history(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "history");
    if (!c.graph->scope.custom)
        graph_fail(c.graph, "tfvk_history works only inside a custom operation");
    return call_end(&c, record_recent(c.recorder, call_tensor(&c, x), (recent_tokens){0}));
}

tfvk_tensor host_state(tfvk_rec *rec, tfvk_shape shape)
{
    call c = call_start(rec, "state");
    recorder *r = c.recorder;
    graph *g = c.graph;
    if (!g->scope.custom || shape.rank < 2 || shape.dims[0] != r->tokens.batch)
        graph_fail(g, "tfvk_state works only inside a custom operation, for a shape [batch, ...]");
    r->state = is_decoding(r) ? kv_cache_tensor(r->cache, g, r->cached++, shape, PRECISION_F32)
                              : graph_tensor(g, shape);
    if (!r->state || !is_decoding(r))
        return call_end(&c, op_zeros(g, shape));
    tensor *position =
        op_reshape(g, op_token_facts(g, TOKEN_POSITION, r->tokens.ids, 1, 1), TFVK_SHAPE(1));
    return call_end(&c, op_map(g, "select", position, r->state, op_number(g, 0)));
}

tfvk_tensor host_set_state(tfvk_rec *rec, tfvk_tensor next)
{
    call c = call_start(rec, "set_state");
    recorder *r = c.recorder;
    tensor *t = call_tensor(&c, next);
    if (t && (!r->state || !shape_equal(t->shape, r->state->shape)))
        graph_fail(c.graph, "tfvk_set_state follows tfvk_state, and takes a tensor of that shape");
    if (r->state && r->state->storage.buffer)
        op_store(c.graph, t, r->state->storage);
    r->state = NULL;
    return call_end(&c, t);
}
