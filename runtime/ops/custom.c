#include "ops/custom.h"

#include "base/numbers.h"
#include "ops/ops.h"
#include "ops/reshape.h"
#include "ops/spirv.h"

// The runtime's share of a plugin's push constants; tfvk/kernel.glsl is the other side.
enum { RUNTIME_PUSH_BYTES = 16, MAX_CONSTANTS_SIZE = sizeof(launch_push) - RUNTIME_PUSH_BYTES };

typedef struct dispatch {
    shader shader;
    spirv_interface code;
    uint32_t shared_inputs, groups, batch;
    launch_push push;
} dispatch;

static bool has_batch(const dispatch *d, const node *n, uint32_t binding)
{
    return binding >= n->input_count || !(d->shared_inputs >> binding & 1);
}

// The most batch rows for one launch. A piece must start where every operand can be bound.
static uint32_t batch_that_fits(const lowering *l, const launch *what, uint32_t batch)
{
    uint64_t most = GPU_MAX_GROUPS;
    uint32_t grain = 1;
    EACH_OPERAND (o, what) {
        if (!o->by_rows)
            continue;
        const uint32_t rows_each = o->window.rows / batch;
        most = MIN(most, rows_that_fit(l, o->window) / rows_each);
        while ((uint64_t)grain * rows_each * o->window.cols * sizeof(float) % GPU_ALIGNMENT)
            grain *= 2;
    }
    return most >= batch ? batch : (uint32_t)MAX(most / grain, 1) * grain;
}

static void lower_dispatch(lowering *l, const node *n)
{
    const dispatch *d = n->attributes;
    tfvk_error lack;
    if (spirv_check_device(&d->code, &l->target->device, &lack) != TFVK_OK)
        graph_fail(l->graph, "kernel %s: %s", n->kernel, lack.message);
    launch what = {.shader = d->shader, .push = d->push, .groups = d->groups};
    const uint32_t count = n->input_count + n->output_count;
    for (uint32_t i = 0; i < count; i++) {
        const bool input = i < n->input_count;
        const tensor *t = input ? n->inputs[i] : n->outputs[i - n->input_count];
        what.operands[i] = (operand){.access = input ? READ_ELEMENTS : WRITE_ELEMENTS,
                                     .window = t->place,
                                     .by_rows = has_batch(d, n, i)};
        if (has_batch(d, n, i) && t->shape.rank == 1)
            what.operands[i].window = (view){t->place.root, t->place.offset, d->batch, 1, 1};
    }
    what.operands[count] = step_operand(l);

    const uint32_t most = batch_that_fits(l, &what, d->batch);
    for (uint32_t first = 0; first < d->batch; first += most) {
        launch part = what;
        part.layers = MIN(most, d->batch - first);
        memcpy(&part.push, &first, sizeof first);
        EACH_OPERAND (o, &part)
            if (o->by_rows)
                o->window = view_rows(o->window, first * (o->window.rows / d->batch),
                                      part.layers * (o->window.rows / d->batch));
        emit(l, &part);
    }
}

static const operation dispatch_operation = {"custom", .lower = lower_dispatch};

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

void op_dispatch(graph *g, const tfvk_dispatch_desc *desc, tensor *const *inputs, tensor **outputs)
{
    const tfvk_kernel *kernel = desc->kernel;
    dispatch *d = graph_alloc(g, 1, sizeof *d);
    spirv_interface code;
    tfvk_error fault;
    if (d && check_declaration(desc, &code, &fault) != TFVK_OK)
        graph_fail(g, "kernel %s: %s", kernel->name, fault.message);
    if (!d || graph_failed(g))
        return;
    *d = (dispatch){
        .shader = {kernel->name, .spirv = kernel->spirv, .spirv_size = kernel->spirv_size},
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
}

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    const custom_backward *custom = n->attributes;
    custom->call(custom->context, dy, dx + 1);
    for (uint32_t i = 1; i < n->input_count; i++)
        if (dx[i])
            dx[i] = op_sum_to(g, dx[i], NULL, n->inputs[i]->shape);
}

static const operation custom_operation = {"custom",
                                           backward,
                                           .place_outputs = reshape_place_output,
                                           .lower = reshape_lower,
                                           .moved_inputs = 1,
                                           .unread_inputs = ~1U};

tensor *op_custom(graph *g, tensor *result, tensor *const *inputs, uint32_t count,
                  custom_backward backward_call)
{
    if (graph_failed(g))
        return NULL;
    node n = {&custom_operation,
              {result},
              {graph_tensor(g, result->shape)},
              .attributes = graph_copy(g, &backward_call, sizeof backward_call)};
    memcpy(n.inputs + 1, inputs, count * sizeof(tensor *));
    return graph_add(g, &n);
}
